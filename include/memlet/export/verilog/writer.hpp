#pragma once

// Writes a streaming graph as a SystemVerilog module: the logic of one beat, between a join of the inputs and a
// register for each output.

#include <memlet/export/verilog/circuit.hpp>

#include <initializer_list>
#include <string>
#include <string_view>

namespace memlet::detail::verilog {

class module_writer {
public:
    module_writer(const graph& g, const streams& found, const port_names& names, const circuit& built)
        : g_(g), streams_(found), names_(names), circuit_(built), logic_(built.logic) {
        for (int id = 0; id < g.arrays.size(); ++id)
            if (built.is_input[id] && found.is_streamed[id]) inputs_.push(id);
        if (inputs_.empty()) refuse("it reads no stream");
        list<int> roots;
        for (const output_stream& output : built.outputs) roots.push(output.data), roots.push(output.valid);
        is_needed_ = logic_.needed_by(roots);

        add_line(
            {"// Written by memlet. An element moves on a rising edge of clk where its valid and ready are both 1."});
        add_line({"// Hold the _value ports steady from the synchronous reset on, and reset before each new stream."});
        add_header();
        add_logic();
        add_handshake();
        add_registers();
        add_line({"endmodule"});
    }

    const std::string& text() const { return text_; }

private:
    struct declaration {
        std::string code;
        int array = none; // whose name a comment gives
    };

    void add_line(std::initializer_list<std::string_view> parts) {
        for (const std::string_view part : parts) text_ += part;
        text_ += '\n';
    }

    void add_list(const list<declaration>& items) {
        for (int n = 0; n < items.size(); ++n)
            add_line({"    ", items[n].code, n + 1 < items.size() ? "," : "",
                      items[n].array == none ? "" : " // " + names_.quoted(items[n].array)});
    }

    const std::string& stem_of(const output_stream& output) const {
        return circuit_.is_input[output.array] ? names_.output_stem(output.array) : names_.stem(output.array);
    }

    void add_stream(list<declaration>& ports, int array, const std::string& stem, bool is_input) const {
        const std::string along = is_input ? "input  logic " : "output logic ";
        ports.push({along + type_text(g_.arrays[array].type) + stem + "_data", array});
        ports.push({along + stem + "_valid"});
        ports.push({(is_input ? "output logic " : "input  logic ") + stem + "_ready"});
    }

    void add_header() {
        list<declaration> parameters;
        list<declaration> ports;
        ports.push({"input  logic clk"});
        ports.push({"input  logic rst"});
        for (int id = 0; id < g_.arrays.size(); ++id) {
            if (!circuit_.is_input[id] || streams_.is_streamed[id]) continue;
            const dtype type = g_.arrays[id].type;
            if (!names_.is_constant(id)) {
                const std::string packed = "[" + std::to_string((circuit_.sizes[id] * bits_in(type)) - 1) + ":0] ";
                ports.push({"input  logic " + (g_.arrays[id].rank() == 0 ? type_text(type) : packed) + names_.stem(id) +
                                "_value",
                            id});
                continue;
            }
            const list<std::int64_t>& elements = names_.constant(id).elements;
            for (int n = 0; n < elements.size(); ++n)
                parameters.push({"parameter logic " + type_text(type) + names_.parameter(id, n) + " = " +
                                     literal(elements[n], type),
                                 id});
        }
        for (const int id : inputs_) add_stream(ports, id, names_.stem(id), true);
        for (const output_stream& output : circuit_.outputs) add_stream(ports, output.array, stem_of(output), false);

        add_line({"module memlet_kernel ", parameters.empty() ? "(" : "#("});
        add_list(parameters);
        if (!parameters.empty()) add_line({") ("});
        add_list(ports);
        add_line({");"});
    }

    list<int> needed(signal_kind kind) const {
        list<int> ids;
        for (int id = 0; id < is_needed_.size(); ++id)
            if (is_needed_[id] && logic_.signals[id].kind == kind) ids.push(id);
        return ids;
    }

    void add_logic() {
        for (const int id : needed(signal_kind::flip_flop))
            add_line({"    logic ", type_text(logic_.type_of(id)), logic_.name_of(id), ";"});
        for (const int id : needed(signal_kind::wire))
            add_line(
                {"    wire ", type_text(logic_.type_of(id)), logic_.name_of(id), " = ", logic_.formula_of(id), ";"});
    }

    /// `_has_room`, and that all inputs but one are valid.
    std::string all_valid(int except) const {
        std::string condition = "_has_room";
        for (const int id : inputs_)
            if (id != except) append(condition, " && ", names_.stem(id) + "_valid");
        return condition;
    }

    void add_handshake() {
        std::string has_room = "!rst";
        for (const output_stream& output : circuit_.outputs)
            has_room.append(" && (!")
                .append(stem_of(output))
                .append("_valid || ")
                .append(stem_of(output))
                .append("_ready)");
        add_line({});
        add_line({"    wire _has_room = ", has_room, ";"});
        add_line({"    wire _beat = ", all_valid(none), ";"});
        for (const int id : inputs_) add_line({"    assign ", names_.stem(id), "_ready = ", all_valid(id), ";"});
    }

    void add_registers() {
        const auto assign = [&](const std::string& target, const std::string& value) {
            add_line({"            ", target, " <= ", value, ";"});
        };
        const auto assign_flip_flops = [&](int operand) {
            for (const int id : needed(signal_kind::flip_flop))
                assign(logic_.name_of(id), logic_.name_of(logic_.signals[id].operands[operand]));
        };
        add_line({});
        add_line({"    always_ff @(posedge clk) begin"});
        add_line({"        if (rst) begin"});
        assign_flip_flops(0);
        for (const output_stream& output : circuit_.outputs) assign(stem_of(output) + "_valid", "1'd0");
        add_line({"        end else if (_beat) begin"});
        assign_flip_flops(1);
        for (const output_stream& output : circuit_.outputs) {
            assign(stem_of(output) + "_data", logic_.name_of(output.data));
            assign(stem_of(output) + "_valid", logic_.name_of(output.valid));
        }
        add_line({"        end else begin"});
        for (const output_stream& output : circuit_.outputs)
            add_line({"            if (", stem_of(output), "_ready) ", stem_of(output), "_valid <= 1'd0;"});
        add_line({"        end"});
        add_line({"    end"});
    }

    const graph& g_;
    const streams& streams_;
    const port_names& names_;
    const circuit& circuit_;
    const netlist& logic_;
    list<int> inputs_; // the arrays that stream in
    list<bool> is_needed_;
    std::string text_;
};

/// The graph must come from `parameterised_source`, with no passes.
template <a_subject S>
std::string write(const S& shown, const argument_extents& extents, const list<named_constant>& constants) {
    if (const diagnostic& diagnosed = shown.g.diagnosed; diagnosed.kind != diagnostic_kind::none)
        refuse("with parameters for its named constants, " + sentence_for(diagnosed.kind), diagnosed.line);
    S plain = with_plain_maps(shown, format_name);
    const streams found = stream_finder(plain).found;
    const port_names names(plain, found, extents, constants);
    const circuit built(plain.g, found, names, extents);
    for (const check& condition : plain.g.checks) known_values(plain.g, extents).require(condition);
    return module_writer(plain.g, found, names, built).text();
}

} // namespace memlet::detail::verilog
