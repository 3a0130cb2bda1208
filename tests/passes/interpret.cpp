#include "passes/interpret.hpp"

#include "passes/stages.hpp"

namespace memlet::testing {
namespace {

any_number converted(any_number value, dtype from, dtype to) {
    return apply_operation_code(ops::code<ops::cast>, from, to, &value);
}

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
    try {
        const interpreter run(g, std::move(inputs), g.asked.target.is_device && is_finished(g), INT64_MAX, observer);
        for (int id = 0; id < g.arrays.size(); ++id) {
            if (g.arrays[id].where != storage::argument && g.arrays[id].where != storage::result) continue;
            const interpreted_array& output = run.arrays[static_cast<std::size_t>(id)];
            result.arrays.push_back({output.extents, {}});
            for (const any_number& element : output.elements)
                result.arrays.back().elements.push_back(
                    converted(element, g.arrays[id].type, dtype::float64).as<double>());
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
