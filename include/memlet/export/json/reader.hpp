#pragma once

// Loads a saved graph, and validates it.

#include <memlet/export/json/migrate.hpp>
#include <memlet/export/json/node_reader.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace memlet::detail::json {

class reader {
public:
    explicit reader(const value& document) {
        fields in(document);
        read_version(in);
        read_options(fields(in["options"]));
        for (const value& name : in.items("extensions", max_entries)) {
            s_.extension_names.push(name.text(max_name_bytes));
            index_name& kept = g_.extensions[g_.extensions.push({})].name;
            kept.length = static_cast<int>(s_.extension_names.back().copy(kept.letters, max_name_length));
        }
        // Atoms refer to arrays, and the extents of arrays to atoms.
        std::vector<fields> arrays;
        for (const value& entry : in["arrays"].items(0, max_entries)) read_array(arrays.emplace_back(entry));
        for (const value& entry : in.items("sites", max_entries)) g_.sites.push(read_site(entry));
        for (const value& entry : in.items("atoms", max_atoms)) exprs_.read_atom(entry);
        for (int id = 0; id < g_.arrays.size(); ++id) read_contents(arrays[static_cast<std::size_t>(id)], id);
        for (const value& entry : in.items("checks", max_entries)) read_check(fields(entry));
        for (const value& entry : in.items("hazards", max_values)) read_hazard(fields(entry));
        node_reader nodes(s_, exprs_);
        for (const value& entry : in["nodes"].items(0, max_nodes)) nodes.read_node(entry);
        for (const value& entry : in.items("passes", max_entries)) read_pass(fields(entry));
        for (const value& sentence : in.items("fused", max_values)) s_.fused.push(sentence.text());
        for (const value& sentence : in.items("declined", max_values)) s_.declined.push(sentence.text());
        in.finish();
        verify();
    }

    subject result() && { return std::move(s_); }

private:
    static constexpr int max_entries = 4096;

    static void read_version(fields& in) {
        const std::optional<value> format = in.find("format");
        in.require(format && format->text() == format_name, "this is no graph of memlet's");
        const std::int64_t version = in["version"].integer();
        in["version"].require(version == format_version,
                              "the file has version " + std::to_string(version) + ", and this release reads 1 and 2");
    }

    void read_options(fields in) {
        if (in.flag("on_device")) g_.asked.target = target_machine::cuda();
        g_.asked.expanded = in.word<expansion>("products", expansion_words);
        g_.asked.convolved = in.word<convolution>("convolutions", convolution_words);
        for (const value& size : in.items("tile_sizes", max_tiled_axes))
            g_.asked.tile_sizes.push(size.between(1, max_tile_size));
        g_.asked.lanes = in.from("lanes", 0);
        g_.asked.unrolling = in.from("unrolling", 0);
        s_.has_values = in.flag("has_values");
        in.finish();
    }

    void read_array(fields& in) {
        s_.array_names.push(in["name"].text(max_name_bytes));
        array entry;
        entry.where = in["storage"].word<storage>(storage_words);
        entry.type = read_type(in["type"]);
        entry.extents.size = static_cast<int>(in["extents"].items(0, max_rank).size());
        entry.unit_axis = in.from("unit_axis", none, entry.rank() - 1);
        entry.wanted = in.word<wish>("wish", wish_words);
        for (const value& axis : in.items("tiled_axes", max_axes))
            entry.tiled_axes.push(axis.between(none, entry.rank() - 1));
        for (const auto& [word, member] : array_flags) entry.*member = in.flag(word);
        if (entry.where == storage::argument) {
            in.require(arguments_++ == g_.arrays.size(), "the arguments come before all other arrays");
            entry.number = in.from("number", 0);
            entry.member = in.from("member", 0);
        } else if (entry.where != storage::table) {
            entry.slot = in.from("slot", none);
        }
        in.require(!entry.by_value || (entry.where == storage::argument && entry.rank() == 0 && !entry.written),
                   "only a read-only argument of rank 0 is passed by value");
        g_.arrays.push(entry);
    }

    void read_contents(fields& in, int id) {
        array& entry = g_.arrays[id];
        entry.extents = exprs_.subscripts(in["extents"], id, 0);
        const bool is_given = entry.where == storage::argument || entry.where == storage::result;
        in.require(!is_given || !g_.is_sized_late(id), "the extents of arguments and results are known at the call");
        if (entry.where == storage::table) read_elements(in["elements"], entry);
        in.finish();
    }

    void read_elements(const value& source, array& table) {
        std::int64_t count = words_in(table.type);
        for (const affine& extent : table.extents) {
            source.require(extent.is_constant() && extent.constant >= 0 && extent.constant <= max_values &&
                               count * extent.constant <= max_values,
                           "a table has constant extents, and at most 2^20 numbers");
            count *= extent.constant;
        }
        table.slot = g_.constants.size();
        for (const value& word : source.items(static_cast<int>(count), static_cast<int>(count)))
            g_.constants.push(kind_of(table.type) <= number_kind::integer ? word.integer() : word.bits_of_real());
    }

    axis_origin read_origin(fields in) const {
        const std::optional<value> array = in.find("array");
        const axis_origin origin{array ? array->between(result_of_conv, arguments_ - 1) : none,
                                 in.from("axis", 0, max_rank - 1), !in.flag("slice")};
        in.finish();
        return origin;
    }

    check_site read_site(const value& source) const {
        fields in(source);
        const std::vector<value> origins = in["origins"].items(2, 2);
        const check_site site{in["failure"].word<diagnostic_kind>(failure_words), in.from("line", 0),
                              read_origin(fields(origins[0])), read_origin(fields(origins[1])),
                              in.flag("may_broadcast")};
        in.finish();
        return site;
    }

    void read_check(fields in) {
        const check_site site = read_site(in["site"]);
        const loop_counts counts = exprs_.counts(in.items("counts", max_axes));
        const auto expr = [&](const value& source) { return exprs_.expr(source, counts.size); };
        const std::vector<value> extents = in["extents"].items(2, 2);
        check condition{site.failure,
                        site.line,
                        counts,
                        expr(in["value"]),
                        expr(in["low"]),
                        expr(in["high"]),
                        {site.first, site.second},
                        {expr(extents[0]), expr(extents[1])},
                        site.may_broadcast,
                        expr(in["margin"])};
        for_each_affine(condition, [&](affine part) {
            in.require(g_.symbols.context(part) == 0, "a check before the call uses neither counters nor data");
        });
        in.finish();
        g_.checks.push(condition);
    }

    void read_hazard(fields in) {
        g_.hazards.push({in["written"].below(arguments_), in["read"].below(arguments_), in.flag("safe_in_place")});
        in.finish();
    }

    void read_pass(fields in) {
        s_.passes.push({in["name"].text(), in["counts"].text(), in.from("changes", 0), in.flag("off")});
        in.finish();
    }

    /// On a copy, since analyses add affine expressions.
    void verify() const {
        graph copy = g_;
        int culprit = none;
        const std::string_view violation = library::verify(copy, culprit);
        if (!violation.empty())
            refuse(culprit == none ? "/nodes" : "/nodes/" + std::to_string(culprit), std::string(violation));
    }

    subject s_;
    graph& g_ = s_.g;
    affine_reader exprs_{s_};
    int arguments_ = 0;
};

inline subject read(std::string_view text) {
    nlohmann::json document = parse(text);
    migrate(document);
    return reader(value(document, "")).result();
}

} // namespace memlet::detail::json
