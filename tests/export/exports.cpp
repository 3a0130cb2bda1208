#include "export/exports.hpp"

namespace memlet::detail {

template std::string sdfg::write(const subject&);
template std::string verilog::write(const subject&, const verilog::argument_extents&, const list<named_constant>&);

} // namespace memlet::detail

namespace memlet::testing {

std::string sdfg_of(const program& code, const std::vector<numbers>& arguments) {
    return sdfg::write(shown(with(code, passes::export_option<true>{}), arguments));
}

std::string verilog_of(const program& code, const std::vector<std::int64_t>& lengths,
                       const list<named_constant>& constants) {
    if (const diagnostic diagnosed = lowered(code).diagnosed; diagnosed.kind != diagnostic_kind::none)
        throw std::logic_error(sentence_for(diagnosed.kind));
    verilog::argument_extents extents;
    for (const std::int64_t length : lengths) {
        const int id = extents.push({});
        for (int axis = 0; axis < code.arrays[id].traits.rank(); ++axis) extents[id].push(length);
    }
    return verilog::write(shown(with(code, passes::export_option<false>{})), extents, constants);
}

std::string refusal_of(const std::function<std::string()>& exporting) {
    try {
        exporting();
    } catch (const error& refusal) {
        return refusal.what();
    }
    return "";
}

} // namespace memlet::testing
