#pragma once

// Writes a graph in the format of DaCe 1.0.2: one state for each map, over arrays whose extents are symbols.

#include <memlet/analysis/dependence.hpp>
#include <memlet/export/plain_maps.hpp>
#include <memlet/export/sdfg/dataflow.hpp>
#include <memlet/export/sdfg/prelude.hpp>
#include <memlet/export/sdfg/state_machine.hpp>

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

namespace memlet::detail::sdfg {

class writer {
public:
    explicit writer(const subject& shown)
        : s_(with_plain_maps(shown, format_name)), g_(s_.g), symbols_(s_), uses_(usage_of_arrays(g_)) {
        require_known_types();
        for (int id = 0; id < g_.arrays.size(); ++id) declare_array(id);
        add_first_checks();
        for (int id = 0; id < g_.arrays.size(); ++id)
            if (g_.arrays[id].where == storage::table) fill_table(id);
        release(add_block(0, g_.nodes.size()));
    }

    std::string text() const {
        json::object symbols;
        for (const std::string& name : symbols_.declared) symbols.add_text(name, "int64");
        json::object root =
            of_type("SDFG", json::object()
                                .add_text("name", "memlet_kernel")
                                .add("symbols", symbols.text())
                                .add("_arrays", descriptors_.text())
                                .add("global_code", json::object().add("frame", code_block(prelude, "CPP")).text()));
        root.add_integer("cfg_list_id", 0).add_text("dace_version", "1.0.2");
        machine_.add_to(root);
        return root.text() + '\n';
    }

private:
    static std::string label_for(std::string_view what, int line) {
        return std::string(what) + (line == 0 ? "" : "_line" + std::to_string(line));
    }

    void require_known_types() const {
        const auto require = [](dtype type, int line) {
            if (type == dtype::float16 || type == dtype::bfloat16)
                refuse_export(format_name,
                              "DaCe has no " + std::string(name_of(type)) + " that rounds as memlet's does", line);
        };
        for (const node& entry : g_.nodes)
            for (const instruction& operation : entry.body) require(operation.type, entry.line);
        for (const array& entry : g_.arrays) require(entry.type, 0);
    }

    std::string extent_text(int id, int axis) {
        const array& entry = g_.arrays[id];
        const affine extent = entry.extents[axis];
        const bool is_argument = entry.where == storage::argument;
        // An extent that a check has made equal to a constant still needs its symbol.
        const atom own{atom_kind::extent, {id}, {axis}};
        if (is_argument ? !extent.is_constant() || g_.symbols.atoms.values().contains(own)
                        : symbols_.is_sized_by_states(id)) {
            symbols_.declared.push(symbols_.extent(id, axis));
            return symbols_.declared.back();
        }
        if (symbols_.can_spell(extent, true)) return symbols_.spelled(extent);
        // DaCe makes a result before any state can compute its extents. A check holds a call to these.
        return std::to_string(s_.fixed_value(extent));
    }

    void declare_array(int id) {
        const array& entry = g_.arrays[id];
        if (symbols_.is_symbol(id)) return static_cast<void>(symbols_.declared.push(symbols_.arrays[id]));
        for (int axis = 0; axis < entry.rank(); ++axis) symbols_.shapes[id].push(extent_text(id, axis));
        if (entry.rank() == 0) symbols_.shapes[id].push("1");
        const bool is_own = entry.where != storage::argument && entry.where != storage::result;
        json::object attributes;
        attributes.add_text("dtype", name_of(entry.type))
            .add("shape", json::array_of(symbols_.shapes[id], json::string_of))
            .add("transient", is_own ? "true" : "false")
            // The one field of free text that DaCe keeps, and never puts into code.
            .add("location", json::object().add_text("name", s_.array_names[id]).text());
        descriptors_.add(symbols_.arrays[id], of_type(entry.by_value ? "Scalar" : "Array", attributes).text());
    }

    void add_check(tasklet_code& code, const check& condition) {
        list<std::string> names;
        for (int axis = 0; axis < condition.counts.size; ++axis) names.push("point" + std::to_string(axis));
        symbols_.enter_axes(names);
        for (int axis = 0; axis < condition.counts.size; ++axis) code.open_loop(axis, condition.counts[axis]);
        code.add_check(condition.value, condition.low, condition.high, message_for(condition.failure, condition.line));
        code.close_loops();
    }

    /// The extents of the arguments and the counts of the maps, as far as a call settles them.
    list<affine> sizes_of_call() {
        list<affine> sizes;
        for (int id = 0; id < g_.arrays.size(); ++id)
            for (int axis = 0; axis < g_.arrays[id].rank() && g_.arrays[id].where == storage::argument; ++axis)
                if (!g_.arrays[id].extents[axis].is_constant()) sizes.push(g_.symbols.extent(id, axis));
        for (const node& entry : g_.nodes)
            for (const affine& count : entry.counts)
                if (entry.writes() && s_.is_fixed(count) && (!count.is_constant() || count.constant >= size_limit))
                    sizes.push_unique(count);
        return sizes;
    }

    void add_first_checks() {
        tasklet_code code(g_, symbols_);
        for (const check& condition : g_.checks) add_check(code, condition);
        for (const affine size : sizes_of_call())
            code.add_check(g_.symbols.max({}, size), {}, {size_limit}, "a size is too large for DaCe");
        for (const array& entry : g_.arrays)
            for (const affine extent : entry.extents)
                if (entry.where == storage::result && !symbols_.can_spell(extent, true))
                    code.add_check(g_.symbols.subtract(extent, {s_.fixed_value(extent)}), {}, {1},
                                   "this SDFG was exported for a result of other extents");
        if (!code.text.empty()) machine_.add(state_of(g_, symbols_, code, "checks"));
    }

    void fill_table(int id) {
        const array& table = g_.arrays[id];
        std::int64_t size = 1;
        for (const affine& extent : table.extents) size *= extent.constant;
        const number_kind kind = kind_of(table.type);
        const std::string type = type_text(table.type);
        const std::int64_t* word = g_.constants.begin() + table.slot;
        tasklet_code code(g_, symbols_);
        code.output = {id, none};
        for (std::int64_t n = 0; n < size; ++n) {
            std::string line = "out[" + std::to_string(n) + "] = " + type + "(";
            line += (kind <= number_kind::integer ? integer_literal : real_literal)(*word++);
            if (kind == number_kind::complex) line += ", " + real_literal(*word++);
            code.add_line(line + ");");
        }
        machine_.add(state_of(g_, symbols_, code, "table"));
    }

    /// Gives a symbol the value of an affine expression without axes.
    void assign(const std::string& symbol, affine expr) {
        symbols_.declared.push_unique(symbol);
        if (symbols_.can_spell(expr))
            return static_cast<void>(machine_.add({"assign"}, {.symbol = symbol, .value = symbols_.spelled(expr)}));
        const std::string holder = symbol + "_value";
        json::object attributes;
        attributes.add_text("dtype", "int64").add("shape", "[\"1\"]").add("transient", "true");
        descriptors_.add(holder, of_type("Scalar", attributes).text());

        tasklet_code code(g_, symbols_);
        code.add_line("out = " + code.value_of(expr) + ";");
        state computing = state_of(g_, symbols_, code, "compute");
        memlet_path path{holder, "out", "int64", false, "", list<memlet_text>(1)};
        path.edges[0].subset.push({"0", "0"});
        computing.writes.push(path);
        machine_.add(computing);
        machine_.add({"assign"}, {.symbol = symbol, .value = holder});
    }

    std::string new_count() { return "count" + std::to_string(counts_++); }

    /// A count without axes, or one that can be spelled.
    std::string count_text(affine count) {
        if (symbols_.can_spell(count)) return symbols_.spelled(count);
        std::string symbol = new_count();
        assign(symbol, count);
        return symbol;
    }

    /// Returns the arrays that it has sized, which `release` must end.
    list<int> add_block(int begin, int end) {
        list<int> sized;
        for (int position = begin; position < end; position = end_of(g_, position)) {
            const node& entry = g_.nodes[position];
            if (entry.is_scope()) {
                add_scope(position);
            } else if (entry.kind == node_kind::check) {
                add_late_check(entry);
            } else {
                const int target = g_.target_of(entry);
                if (symbols_.is_sized_by_states(target) && uses_[target].writers[0] == position) {
                    for (int axis = 0; axis < g_.arrays[target].rank(); ++axis)
                        assign(symbols_.extent(target, axis), g_.symbols.max({}, g_.arrays[target].extents[axis]));
                    sized.push(target);
                }
                add_map(position);
            }
        }
        return sized;
    }

    /// DaCe frees such an array after its last use, even if that is in a loop. So the last use is here.
    void release(const list<int>& arrays) {
        tasklet_code code(g_, symbols_);
        for (const int id : arrays) code.inputs.push({id, none});
        code.add_line("// The inputs live up to here.");
        if (!arrays.empty()) machine_.add(state_of(g_, symbols_, code, "release"));
    }

    void add_late_check(const node& entry) {
        tasklet_code code(g_, symbols_);
        const check condition = check_in(g_, entry);
        add_check(code, condition);
        machine_.add(state_of(g_, symbols_, code, label_for("check", condition.line)));
    }

    void add_map(int position) {
        const node& map = g_.nodes[position];
        symbols_.enter_axes(s_.axis_names[position]);
        list<std::string> counts;
        for (int axis = 0; axis < map.counts.size && !has(map.ordered, axis); ++axis) {
            const affine count = map.counts[axis];
            // An outer axis with no points may be all that keeps a load inside its array.
            const bool is_safe_ahead = axis == 0 || (g_.symbols.context(count) & ~any_counter) == 0;
            if (!symbols_.can_spell(count) && (g_.symbols.variables(count) != 0 || !is_safe_ahead)) break;
            counts.push(count_text(count));
        }
        machine_.add(map_translator(g_, symbols_, map, counts).translated(label_for("map", map.line)));
    }

    void add_scope(int position) {
        const node& scope = g_.nodes[position];
        std::string condition;
        transition entry;
        transition next;
        if (scope.kind == node_kind::branch) {
            condition = count_text(scope.counts[0]) + " > 0";
        } else if (scope.kind == node_kind::loop) {
            const std::string counter = counter_name(scope.counter());
            symbols_.declared.push_unique(counter);
            condition = counter + " < " + count_text(scope.counts[0]);
            entry = {.symbol = counter, .value = "0"};
            next = {.symbol = counter, .value = counter + " + 1"};
        } else {
            entry = {.symbol = new_count(), .value = "1"};
            condition = entry.symbol + " > 0";
        }
        const int guard =
            machine_.add({label_for(scope.kind == node_kind::branch ? "when" : "loop", scope.line)}, entry);
        machine_.add({"body"}, {condition});
        const list<int> sized = add_block(position + 1, end_of(g_, position));
        if (scope.kind == node_kind::repeat) assign(entry.symbol, scope.counts[0]);
        release(sized);
        const int last = machine_.last();
        const int after = machine_.add_after(guard, {"after"}, {"not (" + condition + ")"});
        machine_.connect(last, scope.kind == node_kind::branch ? after : guard, next);
    }

    subject s_;
    graph& g_;
    symbol_table symbols_;
    list<usage> uses_;
    state_machine machine_;
    json::object descriptors_;
    int counts_ = 0;
};

/// The graph must come from `passes::export_option`, and have the values of a call.
template <a_subject S> std::string write(const S& shown) { return writer(shown).text(); }

} // namespace memlet::detail::sdfg
