#include "passes/interpret.hpp"

#include "passes/stages.hpp"

namespace memlet::testing {
namespace {

any_number converted(any_number value, dtype from, dtype to) {
    return apply_operation_code(ops::code<ops::cast>, from, to, &value);
}

numbers numbers_in(const interpreted_array& source, dtype type) {
    numbers found{source.extents, {}};
    for (const any_number& element : source.elements)
        found.elements.push_back(converted(element, type, dtype::float64).as<double>());
    return found;
}

class call_recorder final : public interpreter_observer {
public:
    call_recorder(const graph& g, outcome& result) : g_(g), result_(result) {}

    void begins(int position) override { position_ = position; }
    void turns_to(int /*position*/) override {}
    void applies(int /*id*/, int /*operation*/, dtype /*operands*/, const std::int64_t* /*point*/) override {}
    void touches(const memlet_entry& /*place*/, std::size_t /*offset*/, bool /*writes*/,
                 const std::int64_t* /*point*/) override {}

    void calls(const std::vector<interpreted_array>& operands, const std::vector<interpreted_array>& arrays) override {
        const node& call = g_.nodes[position_];
        std::vector<numbers>& seen = result_.observations.emplace_back(1, numbers{{}, {1.0 * call.line}});
        for (int n = 0; n < std::ssize(operands); ++n)
            seen.push_back(
                numbers_in(operands[n], call.body[call.input(library::user::first_operand + (2 * n) + 1)].type));
        for (int id = 0; id < g_.arrays.size(); ++id)
            if (g_.arrays[id].where == storage::argument && g_.arrays[id].written)
                seen.push_back(numbers_in(arrays[id], g_.arrays[id].type));
    }

private:
    const graph& g_;
    outcome& result_;
    int position_ = none;
};

} // namespace

outcome interpret(const graph& g, const std::vector<numbers>& arguments, interpreter_observer* observer) {
    std::vector<interpreted_array> inputs;
    for (const numbers& argument : arguments) {
        const dtype type = g.arrays[static_cast<int>(inputs.size())].type;
        inputs.push_back({argument.extents, {}});
        for (const double element : argument.elements)
            inputs.back().elements.push_back(converted(any_number::of(element), dtype::float64, type));
    }
    outcome result;
    call_recorder recorder(g, result);
    if (observer == nullptr && effect_in(g, {0, g.nodes.size()}) != none) observer = &recorder;
    try {
        const interpreter run(g, std::move(inputs), g.asked.target.is_device && is_finished(g), INT64_MAX, observer);
        for (int id = 0; id < g.arrays.size(); ++id) {
            if (g.arrays[id].where != storage::argument && g.arrays[id].where != storage::result) continue;
            result.arrays.push_back(numbers_in(run.arrays[static_cast<std::size_t>(id)], g.arrays[id].type));
        }
    } catch (const error&) {
        result.refused = true;
    } catch (const std::logic_error& violation) {
        result.violation = violation.what();
    }
    return result;
}

std::vector<interpreted_array> arrays_left_by(const graph& g, std::vector<interpreted_array> arguments) {
    return interpreter(g, std::move(arguments)).arrays;
}

} // namespace memlet::testing
