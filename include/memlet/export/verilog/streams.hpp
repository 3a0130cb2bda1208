#pragma once

// Finds the arrays that pass through a kernel one element at a time, or else says why it does not stream.

#include <memlet/analysis/usage.hpp>
#include <memlet/export/plain_maps.hpp>

#include <string>
#include <string_view>

namespace memlet::detail::verilog {

inline constexpr std::string_view format_name = "SystemVerilog";

[[noreturn]] inline void refuse(const std::string& cause, int line = 0) { refuse_export(format_name, cause, line); }

/// The atom that an affine expression is, or else null.
inline const atom* bare_atom(const algebra& symbols, affine expr) {
    const term& first = symbols.terms[expr.terms];
    const bool is_bare = expr.constant == 0 && first.coefficient == 1 && first.rest == 0;
    return is_bare && first.symbol >= variable_count ? &symbols.atom_of(first.symbol) : nullptr;
}

/// For the write of a push, the array that counts the stream's elements; else `none`.
inline int size_behind(const graph& g, int memlet) {
    const coordinates& subscripts = g.memlets[memlet].subscripts;
    const atom* const room = subscripts.size == 1 ? bare_atom(g.symbols, subscripts[0]) : nullptr;
    if (room == nullptr || room->kind != atom_kind::inside ||
        g.sites[room->tag].failure != diagnostic_kind::stream_full)
        return none;
    const atom* const size = bare_atom(g.symbols, room->a);
    return size != nullptr && size->kind == atom_kind::load ? size->tag : none;
}

/// Whether an affine expression equals the counter of a loop in all its iterations. ml::pipeline clamps its index to
/// the loop's range.
inline bool is_iteration_number(algebra& symbols, const node& loop, affine expr) {
    const atom* const found = bare_atom(symbols, expr);
    if (found == nullptr) return false;
    const atom inner = *found;
    if (inner.kind == atom_kind::counter) return inner.tag == loop.counter();
    const auto leaves_alone = [&](affine limit, affine clamped) {
        if (!is_iteration_number(symbols, loop, clamped)) return false;
        if (inner.kind == atom_kind::max) return symbols.is_at_most(limit, {});
        return symbols.is_at_most(symbols.add(unclamped(symbols, loop.counts[0]), {-1}), limit);
    };
    const bool clamps = inner.kind == atom_kind::min || inner.kind == atom_kind::max;
    return clamps && (leaves_alone(inner.a, inner.b) || leaves_alone(inner.b, inner.a));
}

/// A beat is one iteration of `loop`, or without one, one point of the element-wise maps.
struct streams {
    int loop = none;
    list<bool> is_streamed; // for each array
};

class stream_finder {
public:
    streams found;

    explicit stream_finder(subject& shown) : s_(shown), g_(shown.g), uses_(usage_of_arrays(g_)) {
        found.is_streamed = list<bool>(g_.arrays.size());
        require_integers();
        for (int n = 0; n < g_.nodes.size() && found.loop == none; n = end_of(g_, n))
            if (g_.nodes[n].kind == node_kind::loop && writes_single_elements(n)) found.loop = n;
        found.loop == none ? follow_maps() : follow_loop();
    }

private:
    std::string quoted(int array) const { return json::string_of(s_.array_names[array]); }
    bool is_argument(int array) const { return g_.arrays[array].where == storage::argument; }
    bool is_visible(int array) const { return is_argument(array) || g_.arrays[array].where == storage::result; }

    void require_integers() const {
        const auto require = [](dtype type, int line) {
            if (kind_of(type) > number_kind::integer)
                refuse("it uses " + std::string(name_of(type)) + ", and a module has only integers", line);
        };
        for (const node& entry : g_.nodes)
            for (const instruction& operation : entry.body) require(operation.type, entry.line);
    }

    bool writes_single_elements(int loop) const {
        for (int n = loop; n < end_of(g_, loop); ++n)
            if (g_.nodes[n].writes() && is_argument(g_.target_of(g_.nodes[n])) &&
                g_.memlets[g_.nodes[n].write].axes == 0)
                return true;
        return false;
    }

    void follow_maps() {
        int model = none;
        for (int id = 0; id < g_.arrays.size(); ++id) {
            if (!is_visible(id) || uses_[id].writers.empty()) continue;
            if (g_.arrays[id].rank() == 0)
                refuse(quoted(id) + " is a single number, not a stream", g_.nodes[uses_[id].writers[0]].line);
            found.is_streamed[model = id] = true;
        }
        if (model == none) refuse("it writes nothing");
        // A loop may read what a later node writes.
        for (list<bool> before; before != found.is_streamed;) {
            before = found.is_streamed;
            for (const node& map : g_.nodes) {
                if (!map.writes() || !found.is_streamed[g_.target_of(map)]) continue;
                for (const int read : reads_of(g_, map))
                    if ((g_.memlets[read].axes & g_.memlets[map.write].axes) != 0)
                        found.is_streamed[g_.array_of(read)] = true;
            }
        }
        for (const node& entry : g_.nodes) require_element_wise(entry);
        for (int id = 0; id < g_.arrays.size(); ++id)
            if (found.is_streamed[id] && is_visible(id) && !have_same_extents(id, model))
                refuse(quoted(id) + " and " + quoted(model) + " may differ in length");
    }

    bool have_same_extents(int a, int b) const {
        bool same = g_.arrays[a].rank() == g_.arrays[b].rank();
        for (int axis = 0; same && axis < g_.arrays[a].rank(); ++axis)
            same =
                unclamped(g_.symbols, g_.arrays[a].extents[axis]) == unclamped(g_.symbols, g_.arrays[b].extents[axis]);
        return same;
    }

    bool covers_array(const node& map, int memlet) const {
        const memlet_entry& place = g_.memlets[memlet];
        bool covers = is_permutation(g_, memlet);
        for (int n = 0; covers && n < place.subscripts.size; ++n)
            if (const int axis = g_.symbols.bare_variable(place.subscripts[n]); axis != none)
                covers =
                    unclamped(g_.symbols, map.counts[axis]) == unclamped(g_.symbols, g_.arrays[place.array].extents[n]);
        return covers;
    }

    void require_element_wise(const node& entry) {
        const bool streams = entry.writes() && found.is_streamed[g_.target_of(entry)];
        for (const int read : reads_of(g_, entry)) {
            if (!found.is_streamed[g_.array_of(read)]) continue;
            if (!streams || g_.memlets[read].subscripts != g_.memlets[entry.write].subscripts ||
                !covers_array(entry, read))
                refuse("it is not element-wise: a result needs other elements of " + quoted(g_.array_of(read)) +
                           " than the one at its own position",
                       entry.line);
        }
        if (streams && !covers_array(entry, entry.write))
            refuse("it is not element-wise: it does not write each element of " + quoted(g_.target_of(entry)) +
                       " in turn",
                   entry.line);
    }

    void follow_loop() {
        const node& loop = g_.nodes[found.loop];
        const int end = end_of(g_, found.loop);
        for (int n = found.loop + 1; n < end; ++n) {
            for (const int read : reads_of(g_, g_.nodes[n]))
                if (is_argument(g_.array_of(read)) && has(g_.memlets[read].context, loop.counter()))
                    found.is_streamed[g_.array_of(read)] = true;
            if (g_.nodes[n].writes() && is_argument(g_.target_of(g_.nodes[n])))
                found.is_streamed[g_.target_of(g_.nodes[n])] = true;
        }
        bool takes_all = false;
        for (int n = 0; n < g_.nodes.size(); ++n) {
            const node& entry = g_.nodes[n];
            const bool is_inside = n > found.loop && n < end;
            for (const int read : reads_of(g_, entry)) {
                const int array = g_.array_of(read);
                if (!found.is_streamed[array]) continue;
                if (!is_inside || !is_at_iteration(read))
                    refuse("iteration t of its loop may read only element t of " + quoted(array), entry.line);
                takes_all = takes_all ||
                            unclamped(g_.symbols, g_.arrays[array].extents[0]) == unclamped(g_.symbols, loop.counts[0]);
            }
            if (n >= end || (entry.writes() && is_visible(g_.target_of(entry))))
                require_streamed_write(entry, is_inside);
        }
        if (!takes_all) refuse("its loop does not make one iteration for each element of an input", loop.line);
    }

    bool is_at_iteration(int memlet) {
        const coordinates position = g_.memlets[memlet].subscripts;
        return position.size == 1 && is_iteration_number(g_.symbols, g_.nodes[found.loop], position[0]);
    }

    void require_streamed_write(const node& entry, bool is_inside) {
        if (!is_inside) {
            if (!returns_size(entry))
                refuse("outside its loop it may only set up locals before, and return the size of a stream after",
                       entry.line);
            return;
        }
        const int target = g_.target_of(entry);
        const int size = size_behind(g_, entry.write);
        if (size == none && !is_at_iteration(entry.write))
            refuse("iteration t of its loop may only push to " + quoted(target) + ", or write its element t",
                   entry.line);
        if (size == none) return;
        if (uses_[size].writers[0] > found.loop)
            refuse("the stream into " + quoted(target) + " starts anew in each iteration", entry.line);
        if (uses_[target].writers.size() > 1 || !uses_[target].readers.empty())
            refuse("one push must be the only use of " + quoted(target), entry.line);
    }

    /// The receiver of a stream can count its elements.
    bool returns_size(const node& entry) const {
        if (!is_copy(entry) || entry.depth != 0 || g_.arrays[g_.target_of(entry)].where != storage::result)
            return false;
        for (const node& other : g_.nodes)
            if (other.writes() && size_behind(g_, other.write) == g_.array_of(entry.body[0].code)) return true;
        return false;
    }

    const subject& s_;
    graph& g_;
    list<usage> uses_;
};

} // namespace memlet::detail::verilog
