#include "export/simulation.hpp"

#include "inspect/subjects.hpp"

#include <doctest/doctest.h>

#include <map>
#include <sstream>

namespace memlet::testing {
namespace {

// In these, `?` stands for the name of a stream, TYPE for its elements' and COUNT for their number.

constexpr std::string_view sender = R"(
    logic TYPE ?_all[0:COUNT];
    integer ?_sent = 0;
    logic ?_valid = 0;
    wire ?_ready;
    wire TYPE ?_data = ?_valid ? ?_all[?_sent] : 'x;
    always @(posedge clk) begin : ?_sender
        integer next;
        next = rst ? 0 : ?_sent + (?_valid && ?_ready);
        ?_sent <= next;
        if (rst || !?_valid || ?_ready) ?_valid <= !rst && next < COUNT && (round == 0 || $random % 3 != 0);
        if (!rst && round == 0 && ?_valid && ?_ready !== 1) $display("fault ? stalls");
    end
)";

constexpr std::string_view receiver = R"(
    wire TYPE ?_data;
    wire ?_valid;
    logic ?_ready = 1, ?_waited = 0;
    logic TYPE ?_held;
    always @(posedge clk) begin
        if (!rst && ?_waited && (?_valid !== 1 || ?_data !== ?_held)) $display("fault ? changes while it waits");
        if (!rst && is_recording && ?_valid !== 0 && ?_ready) $display("? %0d", ?_data);
        ?_waited <= !rst && ?_valid && !?_ready;
        ?_held <= ?_data;
        ?_ready <= round == 0 || ($random % 2 != 0 && (round == 1 || (?_valid && !?_ready)));
    end
)";

constexpr std::string_view rounds = R"(
    always #1 clk = !clk;
    initial begin
        for (round = 0; round < 3; round = round + 1) begin
            repeat (2) @(negedge clk);
            rst = 0;
            repeat (9) @(negedge clk);
            rst = 1;
            @(negedge clk);
            rst = 0;
            is_recording = 1;
            for (cycle = 0; cycle < 100000 && !has_sent_all; cycle = cycle + 1) @(negedge clk);
            repeat (60) @(negedge clk);
            rst = 1;
            is_recording = 0;
        end
        $finish(0);
    end
endmodule
)";

std::string width_of(dtype type) { return std::to_string(type == dtype::boolean ? 1 : 8 * size_of(type)); }

std::string filled(std::string_view pattern, const port_stream& stream) {
    const bool has_sign = stream.type != dtype::boolean && !is_unsigned(stream.type);
    const std::pair<std::string, std::string> blanks[] = {
        {"?_", stream.name + "_"},
        {"\"?", "\"" + stream.name},
        {"fault ?", "fault " + stream.name},
        {"TYPE", (has_sign ? "signed [" : "[") + width_of(stream.type) + "-1:0]"},
        {"COUNT", std::to_string(stream.elements.size())}};
    std::string text(pattern);
    for (const auto& [blank, value] : blanks)
        for (std::size_t at = 0; (at = text.find(blank, at)) != std::string::npos; at += value.size())
            text.replace(at, blank.size(), value);
    return text;
}

std::string text_of(const test_bench& bench) {
    constexpr std::string_view connections = ", .?_data(?_data), .?_valid(?_valid), .?_ready(?_ready)";
    std::ostringstream text;
    std::string ports = bench.values.empty() ? "" : ", " + bench.values;
    std::string has_sent_all = "1";
    text << "module bench;\n    logic clk = 0, rst = 1, is_recording = 0;\n    integer round = 0, cycle;\n";
    for (const port_stream& input : bench.inputs) {
        text << filled(sender, input);
        for (std::size_t n = 0; n < input.elements.size(); ++n) {
            const bool is_negative = input.elements[n].starts_with('-');
            text << "    initial " << input.name << "_all[" << n << "] = " << (is_negative ? "-" : "")
                 << width_of(input.type) << "'d" << input.elements[n].substr(is_negative ? 1 : 0) << ";\n";
        }
        ports += filled(connections, input);
        has_sent_all += filled(" && ?_sent == COUNT", input);
    }
    for (const port_stream& output : bench.outputs)
        text << filled(receiver, output), ports += filled(connections, output);
    text << "    wire has_sent_all = " << has_sent_all << ";\n    memlet_kernel "
         << (bench.parameters.empty() ? "" : "#(" + bench.parameters + ")") << " tested(.clk(clk), .rst(rst)" << ports
         << ");\n"
         << rounds;
    return text.str();
}

} // namespace

bool can_simulate() {
    static const bool is_found = is_installed("iverilog");
    if (!is_found) MESSAGE("Icarus Verilog was not found, so nothing is simulated");
    return is_found;
}

void check_simulation(const std::string& module, const test_bench& bench) {
    if (!can_simulate()) return;
    std::istringstream printed(
        output_of("iverilog -g2012 -Wall -o bench $file && vvp -n bench", module + text_of(bench)));
    std::map<std::string, std::string> found;
    for (const port_stream& output : bench.outputs) found[output.name];
    std::string complaints;
    for (std::string line; std::getline(printed, line);) {
        const std::string name = line.substr(0, line.find(' '));
        found.contains(name) ? found[name] += line.substr(name.size()) : complaints += line + '\n';
    }
    CHECK(complaints == "");
    for (const port_stream& output : bench.outputs) {
        std::string expected;
        for (int round = 0; round < 3; ++round)
            for (const std::string& element : output.elements) expected += " " + element;
        INFO(output.name);
        CHECK(found[output.name] == expected);
    }
}

} // namespace memlet::testing
