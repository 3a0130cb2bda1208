#pragma once

// Saves a compacted graph as JSON, with one line for each array, atom, check and instruction.

#include <memlet/export/json/vocabulary.hpp>
#include <memlet/inspect/json_text.hpp>
#include <memlet/inspect/print.hpp>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace memlet::detail::json {

template <a_subject S> class writer {
public:
    explicit writer(const S& shown) : s_(shown), g_(shown.g) {
        int saved = 0;
        for (const atom& inner : g_.symbols.atoms.values())
            atom_ids_.push(inner.kind == atom_kind::subscripts ? none : saved++);
    }

    std::string text() const {
        std::string all = "{\n \"format\": " + string_of(format_name) +
                          ",\n \"version\": " + std::to_string(format_version) + ",\n \"options\": " + options();
        const auto section = [&](std::string_view key, int count, const auto& entry) {
            all += ",\n " + string_of(key) + ": " + lines(count, " ", entry);
        };
        section("extensions", s_.extension_names.size(), [&](int n) { return string_of(s_.extension_names[n]); });
        section("arrays", g_.arrays.size(), [&](int n) { return array_entry(n); });
        section("atoms", g_.symbols.atoms.size(), [&](int n) { return atom_ids_[n] == none ? "" : atom_entry(n); });
        section("sites", g_.sites.size(), [&](int n) { return site(g_.sites[n]); });
        section("checks", g_.checks.size(), [&](int n) { return check_entry(g_.checks[n]); });
        section("hazards", g_.hazards.size(), [&](int n) { return hazard(g_.hazards[n]); });
        section("nodes", g_.nodes.size(), [&](int n) { return node_entry(n); });
        section("passes", s_.passes.size(), [&](int n) { return pass(s_.passes[n]); });
        section("fused", s_.fused.size(), [&](int n) { return string_of(s_.fused[n]); });
        section("declined", s_.declined.size(), [&](int n) { return string_of(s_.declined[n]); });
        return all + "\n}\n";
    }

private:
    /// An object that leaves out what a reader assumes.
    struct entry : object {
        void add_unless(std::string_view key, int value, int usual) {
            if (value != usual) add_integer(key, value);
        }
        void add_flag(std::string_view key, bool value) {
            if (value) add(key, "true");
        }
        void add_list(std::string_view key, const std::string& items) {
            if (items != "[]") add(key, items);
        }
        void add_word(std::string_view key, const std::string_view* words, auto value) {
            add_text(key, words[static_cast<int>(value)]);
        }
    };

    /// Entries with no text are left out.
    template <class Entry> static std::string lines(int count, const std::string& indent, const Entry& entry_at) {
        std::string text;
        for (int n = 0; n < count; ++n)
            if (const std::string line = entry_at(n); !line.empty())
                text.append(text.empty() ? "\n " : ",\n ").append(indent).append(line);
        return text.empty() ? "[]" : "[" + text + "\n" + indent + "]";
    }

    static std::string integer(std::int64_t value) {
        const bool is_plain = value >= -largest_plain_integer && value <= largest_plain_integer;
        return is_plain ? std::to_string(value) : string_of(std::to_string(value));
    }

    /// A string, since JSON's numbers have no infinity or NaN, and tools drop the sign of 0.
    static std::string real(std::int64_t bits) { return string_of(real_text(std::bit_cast<double>(bits))); }

    static std::string axes(bit_set set) {
        list<int> members;
        for (; set != 0; set &= set - 1) members.push(lowest(set));
        return array_of(members, integer);
    }

    std::string expr(affine value) const {
        if (value.is_constant()) return integer(value.constant);
        list<term> terms;
        for (int at = value.terms; at != 0; at = terms.back().rest) terms.push(g_.symbols.terms[at]);
        const std::string sum = array_of(terms, [&](const term& one) {
            object part;
            if (one.symbol < variable_count)
                part.add_integer("axis", one.symbol);
            else
                part.add_integer("atom", atom_ids_[one.symbol - variable_count]);
            if (one.coefficient != 1) part.add("times", integer(one.coefficient));
            return part.text();
        });
        return value.constant == 0 ? sum : sum.substr(0, sum.size() - 1) + ", " + integer(value.constant) + "]";
    }

    template <class Affines> std::string exprs(const Affines& all) const {
        return array_of(all, [&](affine value) { return expr(value); });
    }

    std::string options() const {
        entry out;
        out.add_flag("on_device", g_.asked.target.is_device);
        out.add_word("products", expansion_words, g_.asked.expanded);
        out.add_word("convolutions", convolution_words, g_.asked.convolved);
        out.add_list("tile_sizes", array_of(g_.asked.tile_sizes, integer));
        out.add_unless("lanes", g_.asked.lanes, 0);
        out.add_unless("unrolling", g_.asked.unrolling, 0);
        out.add_flag("has_values", s_.has_values);
        return out.text();
    }

    std::string table_elements(const array& table) const {
        std::int64_t count = words_in(table.type);
        for (const affine& extent : table.extents) count *= extent.constant;
        const std::int64_t* const first = g_.constants.begin() + table.slot;
        std::string text;
        for (const std::int64_t* word = first; word != first + count; ++word)
            append(text, ", ", kind_of(table.type) <= number_kind::integer ? integer(*word) : real(*word));
        return "[" + text + "]";
    }

    std::string array_entry(int id) const {
        const array& source = g_.arrays[id];
        entry out;
        out.add_text("name", s_.array_names[id]);
        out.add_word("storage", storage_words, source.where);
        out.add_text("type", name_of(source.type));
        out.add("extents", exprs(source.extents));
        out.add_unless("unit_axis", source.unit_axis, none);
        out.add_unless("number", source.number, 0);
        out.add_unless("member", source.member, 0);
        out.add_list("tiled_axes", array_of(source.tiled_axes, integer));
        if (source.wanted != wish::none) out.add_word("wish", wish_words, source.wanted);
        for (const auto& [word, member] : array_flags) out.add_flag(word, source.*member);
        if (source.where == storage::table)
            out.add("elements", table_elements(source));
        else
            out.add_unless("slot", source.slot, none);
        return out.text();
    }

    std::string atom_entry(int id) const {
        const atom& inner = g_.symbols.atoms[id];
        entry out;
        out.add_word("kind", atom_words, inner.kind);
        if (is_input(inner.kind)) {
            if (inner.kind != atom_kind::threads) out.add_integer("array", inner.a.constant);
            if (inner.kind == atom_kind::extent) out.add_integer("axis", inner.b.constant);
            if (s_.has_values) out.add("value", integer(s_.values[id]));
        } else if (inner.kind == atom_kind::counter) {
            out.add_integer("counter", inner.tag);
            if (inner.b.is(1)) out.add("below", expr(inner.a));
        } else if (inner.kind == atom_kind::load) {
            out.add_integer("array", inner.tag).add("at", exprs(g_.symbols.position_of(inner)));
        } else {
            out.add("a", expr(inner.a)).add("b", expr(inner.b));
            if (inner.kind == atom_kind::inside) out.add_integer("site", inner.tag);
        }
        return out.text();
    }

    static std::string site(const check_site& source) {
        const axis_origin origins[] = {source.first, source.second};
        entry out;
        out.add_word("failure", failure_words, source.failure);
        out.add_unless("line", source.line, 0);
        out.add("origins", array_of(origins, [](const axis_origin& origin) {
                    entry one;
                    one.add_unless("array", origin.array, none);
                    one.add_unless("axis", origin.axis, 0);
                    one.add_flag("slice", !origin.whole);
                    return one.text();
                }));
        out.add_flag("may_broadcast", source.may_broadcast);
        return out.text();
    }

    std::string check_entry(const check& condition) const {
        entry out;
        out.add_list("counts", exprs(condition.counts));
        out.add("value", expr(condition.value)).add("low", expr(condition.low)).add("high", expr(condition.high));
        out.add("extents", exprs(condition.extents)).add("margin", expr(condition.margin));
        return out.add("site", site(condition.site())).text();
    }

    static std::string hazard(const alias_hazard& source) {
        entry out;
        out.add_integer("written", source.written).add_integer("read", source.read);
        out.add_flag("safe_in_place", source.safe_in_place);
        return out.text();
    }

    void add_memlet(object& out, int id) const {
        out.add_integer("array", g_.array_of(id)).add("at", exprs(g_.memlets[id].subscripts));
    }

    std::string instruction_entry(const instruction& source) const {
        entry out;
        out.add_word("kind", instruction_words, source.kind);
        if (source.kind == instruction_kind::symbolic) return out.add("value", expr(source.value)).text();
        if (source.kind == instruction_kind::read || source.kind == instruction_kind::write) {
            add_memlet(out, source.code);
            out.add_unless("time", static_cast<int>(source.value.constant), 0);
        } else {
            out.add_text("type", name_of(source.type));
        }
        if (source.kind == instruction_kind::constant)
            out.add("value", (source.type == dtype::float64 ? real : integer)(source.value.constant));
        if (source.kind == instruction_kind::apply && ops::is_user_function(source.code))
            out.add_integer("extension", ops::extension_with(source.code));
        else if (source.kind == instruction_kind::apply)
            out.add_text("operation", ops::about(source.code).name);
        if (source.is_operand_list()) out.add_text("operation", ops::about(source.code).name);
        if (source.is_result_of_call()) out.add_integer("result", ops::result_with(source.code));
        if (source.combiner != none) out.add_text("combiner", ops::name_of_combiner(source.combiner));
        list<int> operands;
        for (const int operand : source.operands)
            if (operand != none) operands.push(operand);
        out.add_list("operands", array_of(operands, integer));
        return out.text();
    }

    static void add_tiling(entry& out, const node& source) {
        out.add_unless("members", source.members(), 0);
        if (source.kind == node_kind::group)
            out.add_list("tile_sizes", array_of(source.as_group().tile_sizes, integer));
        out.add_list("tiled_axes", array_of(source.tiled_axes, integer));
        if (!source.has_halos()) return;
        out.add_list("reaches", array_of(source.as_map().halos, [](const halo& halo) {
                         return "[" + integer(halo.first) + ", " + integer(halo.last) + "]";
                     }));
    }

    static void add_library(entry& out, const node& source, std::string_view word,
                            std::span<const library::attribute> attributes) {
        out.add_text("library", word);
        for (std::size_t n = 0; n < attributes.size(); ++n) {
            if (attributes[n].held == library::attribute::type::flag)
                out.add_flag(attributes[n].word, source.as_library().constants[n] != 0);
            else
                out.add_text(attributes[n].word, ops::about(source.as_library().constants[n]).name);
        }
    }

    /// No result depends on them, so they may come and go without a new version.
    static void add_hints(entry& out, const node& source) {
        entry hints;
        for (const mapping_hint& hint : mapping_hints)
            if (source.mapping == hint.mapping && source.has_role(hint.role)) hints.add_text("mapping", hint.word);
        if (source.kind == node_kind::group && source.as_group().prefetches) hints.add_text("mapping", "prefetching");
        if (!source.has_role(scope_role::plain)) hints.add_word("role", role_words, source.as_scope().role);
        if (source.kind == node_kind::map) hints.add_flag("writes_each_once", source.as_map().writes_each_once);
        if (hints.text() != "{}") out.add("hints", hints.text());
    }

    std::string node_entry(int position) const {
        const node& source = g_.nodes[position];
        entry out;
        out.add_word("kind", node_words, source.kind);
        if (source.kind == node_kind::library) {
            library::visit(source.library_tag(),
                           [&](auto kind) { add_library(out, source, kind.word, kind.attributes); });
            if (library::user::is(source)) out.add_integer("extension", source.library_tag() - library::user::tag);
            out.add("inputs", array_of(source.as_library().inputs, integer));
        }
        out.add_unless("line", source.line, 0);
        out.add_unless("depth", source.depth, 0);
        out.add("axes", array_of(s_.axis_names[position], string_of)).add("counts", exprs(source.counts));
        out.add_unless("counter", source.counter(), none);
        if (source.kind == node_kind::check) out.add_integer("site", source.as_check().site);
        add_tiling(out, source);
        out.add_list("reduced", axes(source.reduced));
        out.add_list("ordered", axes(source.ordered));
        if (source.combiner != none) out.add_text("combiner", ops::name_of_combiner(source.combiner));
        if (source.shares_ordered_axes()) out.add_word("shared_as", ordering_words, source.as_map().shared_as);
        if (source.kind == node_kind::map) out.add_unless("term", source.as_map().term, none);
        out.add_flag("accumulates", source.accumulates);
        out.add_flag("parallel", source.is_parallel_loop());
        out.add_flag("effects", source.has_effects);
        if (source.placed != placement::call) out.add_word("placement", placement_words, source.placed);
        add_hints(out, source);
        const auto output = [&](int memlet) {
            object target;
            add_memlet(target, memlet);
            return target.text();
        };
        if (source.write != none) out.add("write", output(source.write));
        if (source.kind == node_kind::library)
            out.add_list("more_writes", array_of(source.as_library().more_writes, output));
        out.add_list("steps",
                     lines(source.body.size(), "  ", [&](int n) { return instruction_entry(source.body[n]); }));
        return out.text();
    }

    static std::string pass(const pass_record& record) {
        entry out;
        out.add_text("name", record.name).add_text("counts", record.counted).add_integer("changes", record.changes);
        out.add_flag("off", record.is_off);
        return out.text();
    }

    const S& s_;
    const graph& g_;
    list<int> atom_ids_; // as saved: the lists of subscripts are part of their loads
};

template <a_subject S> std::string write(const S& shown) { return writer<S>(shown).text(); }

} // namespace memlet::detail::json
