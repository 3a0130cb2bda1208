#pragma once

// Reads the nodes of a saved graph. It checks all that the graph's own validation takes for granted.

#include <memlet/analysis/verify.hpp>
#include <memlet/export/json/affine_reader.hpp>

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace memlet::detail::json {

inline constexpr int max_nodes = 4096;
inline constexpr int max_instructions = 1 << 16;
inline constexpr std::size_t max_name_bytes = 256;
inline constexpr int max_tile_size = 1 << 30;

inline dtype read_type(const value& source) {
    std::array<std::string_view, std::tuple_size_v<element_types>> words;
    for (std::size_t n = 0; n < words.size(); ++n) words[n] = name_of(static_cast<dtype>(n));
    return source.word<dtype>(words);
}

class node_reader {
public:
    node_reader(subject& shown, affine_reader& exprs) : s_(shown), g_(shown.g), exprs_(exprs) {}

    void read_node(const value& source) {
        fields in(source);
        node entry;
        entry.become(in["kind"].word<node_kind>(node_words));
        entry.line = in.from("line", 0);
        entry.depth = in.from("depth", 0, 4 * max_counters);
        entry.counts = exprs_.counts(in["counts"].items(0, max_axes));
        list<std::string> names;
        for (const value& name : in["axes"].items(entry.counts.size, entry.counts.size))
            names.push(name.text(max_name_bytes));
        s_.axis_names.push(std::move(names));
        entry.accumulates = in.flag("accumulates");
        entry.has_effects = in.flag("effects");
        if (entry.kind == node_kind::loop && in.flag("parallel")) entry.mapping = on_threads;
        entry.placed = in.word<placement>("placement", placement_words);
        if (const std::optional<value> hints = in.find("hints")) read_hints(fields(*hints), entry);

        if (entry.kind == node_kind::loop) entry.as_scope().counter = in["counter"].below(max_counters);
        if (entry.writes() || entry.kind == node_kind::check) read_instructions(in, entry);
        if (entry.kind == node_kind::check) read_check(in, entry);
        if (entry.kind == node_kind::library) read_library(in, entry);
        if (entry.writes()) read_write(in, entry);
        in.require(entry.write != none || !entry.accumulates, "a node that writes nothing cannot accumulate");
        read_tiling(in, entry);
        in.finish();
        g_.nodes.push(std::move(entry));
    }

private:
    /// Those that this release does not know, or that mean nothing for the node's kind, are passed over.
    static void read_hints(fields in, node& entry) {
        const bool writes_each_once = in.flag("writes_each_once");
        const std::string mapping = read_hint(in, "mapping"), role = read_hint(in, "role");
        if (entry.kind == node_kind::map) {
            entry.as_map().writes_each_once = writes_each_once;
            for (const mapping_hint& hint : mapping_hints)
                if (mapping == hint.word) entry.run_as(hint.mapping, hint.role);
        }
        if (entry.kind == node_kind::group) entry.as_group().prefetches = mapping == "prefetching";
        for (std::size_t n = 0; entry.is_scope() && n < std::size(role_words); ++n)
            if (role == role_words[n]) entry.as_scope().role = static_cast<scope_role>(n);
    }

    static std::string read_hint(fields& in, std::string_view key) {
        const std::optional<value> given = in.find(key);
        return given ? given->text() : "";
    }

    static int read_call(fields& in, int extension, int arity) {
        if (const std::optional<value> result = in.find("result"))
            return ops::code_of_result(extension, result->below(ops::max_function_operands));
        const std::optional<value> operation = in.find("operation");
        if (!operation) return ops::code_of_user_function(extension, arity);
        const int code = ops::code_of_operand_list(extension);
        operation->require(operation->text() == ops::about(code).name, "a user's function has no such operation");
        return code;
    }

    static int read_operation(const value& source, int arity) {
        const std::string name = source.text();
        int code = 0;
        while (code < ops::registry::size && (ops::about(code).name != name || ops::about(code).arity != arity)) ++code;
        if (code == ops::registry::size)
            source.require(false, "'" + excerpt(name) + "' is no operation of " + std::to_string(arity) + " operands");
        return code;
    }

    static int read_combiner(fields& in) {
        using namespace ops;
        const std::optional<value> given = in.find("combiner");
        if (!given) return none;
        for (const int position : {code_of_position(code<min>), code_of_position(code<max>)})
            if (given->text() == name_of_combiner(position)) return position;
        const int combiner = read_operation(*given, 2);
        const int with_identity[] = {code<add>,         code<multiply>,   code<min>,         code<max>,
                                     code<logical_and>, code<logical_or>, code<ops::bit_or>, code<ops::bit_xor>};
        given->require(std::ranges::count(with_identity, combiner) != 0, "this operation cannot combine");
        return combiner;
    }

    static bit_set read_axes(fields& in, std::string_view key, const node& entry) {
        bit_set set = 0;
        for (const value& axis : in.items(key, max_axes)) set |= bit(axis.below(entry.counts.size));
        return set;
    }

    int read_memlet(fields& in, const node& user) {
        const int id = in["array"].below(g_.arrays.size());
        return g_.memlet_at(id, exprs_.subscripts(in["at"], id, user.counts.size));
    }

    static void read_constant(fields& in, instruction& entry) {
        entry.type = read_type(in["type"]);
        in.require(entry.type == dtype::boolean || entry.type == dtype::int64 || entry.type == dtype::float64,
                   "a constant is a bool, int64 or float64");
        entry.value = {entry.type == dtype::float64 ? in["value"].bits_of_real()
                       : entry.type == dtype::int64 ? in["value"].integer()
                                                    : in["value"].below(2)};
    }

    /// Returns how many there are.
    static int read_operands(const value& source, const tasklet& body, instruction& entry, int most) {
        int count = 0;
        for (const value& item : source.items(1, most)) entry.operands[count++] = item.below(body.size());
        return count;
    }

    instruction read_instruction(fields& in, const node& user) {
        instruction entry;
        entry.kind = in["kind"].word<instruction_kind>(instruction_words);
        if (entry.kind == instruction_kind::constant) {
            read_constant(in, entry);
        } else if (entry.kind == instruction_kind::symbolic) {
            entry.value = exprs_.expr(in["value"], user.counts.size);
            entry.axes = g_.symbols.variables(entry.value);
        } else if (entry.kind == instruction_kind::apply) {
            entry.type = read_type(in["type"]);
            const int arity = read_operands(in["operands"], user.body, entry, 3);
            for (int n = 0; n < arity; ++n) entry.axes |= user.body[entry.operands[n]].axes;
            const std::optional<value> extension = in.find("extension");
            entry.code = extension ? read_call(in, extension->below(g_.extensions.size()), arity)
                                   : read_operation(in["operation"], arity);
        } else {
            entry.code = read_memlet(in, user);
            entry.type = g_.arrays[g_.array_of(entry.code)].type;
            entry.axes = g_.memlets[entry.code].axes;
            if (user.kind == node_kind::map) entry.value = {in.from("time", 0)};
        }
        if (entry.kind == instruction_kind::write) {
            in.require(user.kind == node_kind::map, "only a map has steps that write");
            read_operands(in["operands"], user.body, entry, 1);
            entry.combiner = read_combiner(in);
            require_writable(in, entry.code, entry.combiner == none ? user.body[entry.operands[0]].type : entry.type);
            entry.type = user.body[entry.operands[0]].type;
            entry.axes |= user.body[entry.operands[0]].axes;
        }
        return entry;
    }

    void require_writable(const fields& in, int memlet, dtype type) const {
        const array& target = g_.arrays[g_.array_of(memlet)];
        in.require(target.where != storage::table && (target.where != storage::argument || target.written),
                   "a read-only array is written");
        in.require(target.type == type, "a write has the wrong type");
    }

    void read_instructions(fields& in, node& entry) {
        for (const value& source : in.items("steps", max_instructions)) {
            source.require(++instructions_ <= max_instructions, "a graph may have at most 2^16 steps");
            fields instruction_in(source);
            const int position = entry.body.push(read_instruction(instruction_in, entry));
            instruction_in.finish();
            const std::string_view violation =
                entry.body.back().kind == instruction_kind::apply ? verify_operation(g_, entry.body, position) : "";
            source.require(violation.empty(), violation);
        }
    }

    void read_check(fields& in, node& entry) const {
        entry.as_check().site = in["site"].below(g_.sites.size());
        bool has_affines = entry.body.size() == 6;
        for (const instruction& expr : entry.body) has_affines = has_affines && expr.kind == instruction_kind::symbolic;
        in.require(has_affines, "a check has six steps, all forms");
    }

    void read_library(fields& in, node& entry) const {
        entry.as_library().tag = in["library"].word<int>(library_words);
        if (library::user::is(entry)) entry.as_library().tag += in["extension"].below(g_.extensions.size());
        for (const value& input : in["inputs"].items(1, static_cast<int>(std::size(entry.as_library().inputs.items))))
            entry.as_library().inputs.push(input.below(entry.body.size()));
        std::span<const library::attribute> attributes;
        library::visit(entry.library_tag(), [&](auto kind) { attributes = kind.attributes; });
        for (std::size_t n = 0; n < attributes.size(); ++n)
            entry.as_library().constants[n] = attributes[n].held == library::attribute::type::flag
                                                  ? int{in.flag(attributes[n].word)}
                                                  : read_operation(in[attributes[n].word], 2);
    }

    void read_write(fields& in, node& entry) {
        entry.reduced = read_axes(in, "reduced", entry);
        entry.ordered = read_axes(in, "ordered", entry);
        in.require(!entry.body.empty(), "a tasklet is empty");
        fields target(in["write"]);
        entry.write = read_memlet(target, entry);
        target.finish();
        for (const value& output : in.items("more_writes", library::user::is(entry) ? max_outputs - 1 : 0)) {
            fields further(output);
            entry.as_library().more_writes.push(read_memlet(further, entry));
            further.finish();
        }
        const dtype type = g_.arrays[g_.target_of(entry)].type;
        entry.writes_in_tasklet = entry.body.back().kind == instruction_kind::write;
        require_writable(in, entry.write,
                         entry.kind == node_kind::library || entry.writes_in_tasklet ? type : entry.body.back().type);
        entry.combiner = read_combiner(in);
        in.require(entry.combiner != none || (library::pairing_of(entry) == none && !entry.accumulates),
                   "'combiner' is missing");
        if (entry.kind != node_kind::map) return;
        entry.as_map().shared_as = in.word<ordering>("shared_as", ordering_words);
        entry.as_map().term = in.from("term", none, entry.body.size() - 1);
    }

    void read_tiling(fields& in, node& entry) {
        if (members_left_ > 0) {
            --members_left_;
            const node& group = g_.nodes[group_];
            in.require(entry.writes() && entry.depth == group.depth, "a member does not fit its group");
            for (const value& axis : in["tiled_axes"].items(group.counts.size, group.counts.size))
                entry.tiled_axes.push(axis.below(entry.counts.size));
            for (const value& halo : in.items("reaches", entry.kind == node_kind::map ? max_tiled_axes : 0)) {
                const std::vector<value> ends = halo.items(2, 2);
                entry.as_map().halos.push(
                    {ends[0].between(-max_tile_size, max_tile_size), ends[1].between(-max_tile_size, max_tile_size)});
            }
            in.require(!entry.has_halos() || entry.as_map().halos.size == group.counts.size,
                       "a member has a reach for each tiled axis, or none");
        } else if (entry.kind == node_kind::group) {
            group_ = g_.nodes.size();
            members_left_ = entry.as_group().members = in["members"].between(1, max_nodes);
            for (const value& size : in.items("tile_sizes", max_tiled_axes))
                entry.as_group().tile_sizes.push(size.between(0, max_tile_size));
        }
    }

    subject& s_;
    graph& g_;
    affine_reader& exprs_;
    int instructions_ = 0;
    int group_ = none;
    int members_left_ = 0;
};

} // namespace memlet::detail::json
