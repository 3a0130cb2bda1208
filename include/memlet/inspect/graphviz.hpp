#pragma once

// A graph in Graphviz's dot language, drawn as DaCe draws an SDFG. Access nodes and edges are derived from the memlets.

#include <memlet/inspect/explain.hpp>
#include <memlet/inspect/volume.hpp>

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

namespace memlet::detail {

/// Dot gives a meaning to backslashes and entities even inside quotes.
inline std::string dot_string(std::string_view text) {
    std::string quoted = "\"";
    for (const char letter : text) {
        if (letter == '"' || letter == '\\') quoted += '\\';
        quoted += letter == '\n' ? "\\n" : letter == '&' ? "&amp;" : std::string_view(&letter, 1);
    }
    return quoted + "\"";
}

class dot_writer {
public:
    std::string text = "digraph memlet {\n"
                       "compound=true; nodesep=0.3; ranksep=0.22; fontname=Helvetica; fontsize=11; labeljust=l;\n"
                       "node [fontname=Helvetica, fontsize=11, style=filled, fillcolor=white, height=0.3, "
                       "margin=\"0.06,0.03\"];\n"
                       "edge [fontname=Helvetica, fontsize=9, arrowsize=0.6];\n";

    explicit dot_writer(subject shown) : s_(std::move(shown)) {
        draw_block({0, g_.nodes.size()});
        text += "}\n";
    }

private:
    /// A state or scope. Control enters it at one node, and leaves it at another.
    struct cluster {
        int number = none, first = none, last = none;
    };

    cluster open_cluster(const std::string& label, const std::string& style) {
        text += "subgraph cluster" + std::to_string(next_) + " {\nlabel=" + dot_string(label) + "; " + style + ";\n";
        ++next_;
        return {next_ - 1, next_};
    }

    int add_node(const std::string& label, const std::string& style) {
        text += "n" + std::to_string(next_) + " [label=" + dot_string(label) + ", " + style + "];\n";
        return next_++;
    }

    void add_edge(int from, int to, const std::string& label, const std::string& style = "") {
        edges_ += "n" + std::to_string(from) + " -> n" + std::to_string(to) + " [" +
                  (label.empty() ? "" : "label=" + dot_string(" " + label) + " ") + style + "];\n";
    }

    cluster draw_block(node_range block) {
        cluster all;
        cluster before;
        for (int n = block.begin; n < block.end;) {
            const cluster next = g_.nodes[n].is_scope() ? draw_scope(n) : draw_state(n, block.end);
            if (before.number != none)
                add_edge(before.last, next.first, "",
                         "ltail=cluster" + std::to_string(before.number) + " lhead=cluster" +
                             std::to_string(next.number) + " minlen=3 penwidth=2 color=\"#4a78b5\"");
            all = {none, all.first == none ? next.first : all.first, next.last};
            before = next;
        }
        // An edge inside a cluster would draw both its ends in.
        if (block.begin == 0) text += edges_;
        return all;
    }

    cluster draw_scope(int& position) {
        const node& scope = g_.nodes[position];
        const int number = open_cluster(control_text(printer(s_, position), scope) + line_text(scope),
                                        R"(style="rounded,filled"; fillcolor=white; color="#4a78b5")")
                               .number;
        cluster inside = draw_block(body_of(g_, position));
        if (inside.first == none) inside.first = inside.last = add_node("", "shape=point");
        text += "}\n";
        position = end_of(g_, position);
        return {number, inside.first, inside.last};
    }

    cluster draw_state(int& position, int end) {
        cluster state =
            open_cluster("state " + std::to_string(++states_), R"(style=filled; fillcolor="#e8f0fa"; color="#4a78b5")");
        versions_ = list<int>(g_.arrays.size());
        for (; position < end && !g_.nodes[position].is_scope(); position = end_of(g_, position)) {
            const node& entry = g_.nodes[position];
            if (entry.kind == node_kind::barrier) add_node("barrier", "shape=note");
            if (entry.kind == node_kind::check)
                add_node(control_text(printer(s_, position), entry) + line_text(entry), "shape=note");
            if (entry.writes()) draw_writer(position);
            if (entry.kind == node_kind::group) draw_group(position);
        }
        text += "}\n";
        state.last = next_ - 1;
        return state;
    }

    void draw_group(int position) {
        const node_range members = body_of(g_, position);
        list<int> written;
        for (int n = members.begin; n < members.end; written.push(g_.target_of(g_.nodes[n++])))
            for (const int memlet : inputs_of(g_.nodes[n]))
                if (!written.contains(g_.array_of(memlet))) version_of(g_.array_of(memlet));
        open_cluster(group_text(printer(s_, position), g_.nodes[position]),
                     R"(style="dashed,filled"; fillcolor="#fdf6e3"; color="#b58900"; labelloc=b)");
        for (int n = members.begin; n < members.end; ++n) draw_writer(n);
        text += "}\n";
    }

    list<int> inputs_of(const node& reader) {
        list<int> memlets;
        for (const int memlet : reads_of(g_, reader)) memlets.push_unique(memlet);
        if (reader.accumulates) memlets.push_unique(reader.write);
        return memlets;
    }

    /// The access node for what an array holds now.
    int version_of(int id) {
        const storage where = g_.arrays[id].where;
        const bool is_own = where == storage::transient || where == storage::tile;
        if (versions_[id] == 0)
            versions_[id] = add_node(s_.array_names[id], is_own ? "style=\"dashed,filled\"" : "penwidth=2");
        return versions_[id];
    }

    /// The box that memlets of one array lie in, and how many elements they move in one run.
    std::string traffic_text(int position, const list<int>& memlets) {
        const node& user = g_.nodes[position];
        const printer print(s_, position);
        const int id = g_.array_of(memlets[0]);
        std::string box;
        for (int axis = 0; axis < g_.arrays[id].rank(); ++axis) {
            affine ends[] = {{}, g_.arrays[id].extents[axis]};
            // A convolution's windows reach into the padding.
            for (int n = 0; n < memlets.size() && !library::conv::is(user); ++n) {
                const affine subscript = g_.memlets[memlets[n]].subscripts[axis];
                const bound low = extreme(g_.symbols, subscript, user.counts, false, reads_data);
                const bound high = extreme(g_.symbols, subscript, user.counts, true, reads_data);
                const affine begin = low.known ? low.value : affine{};
                const affine end = high.known ? g_.symbols.add(high.value, {1}) : g_.arrays[id].extents[axis];
                ends[0] = n == 0 ? begin : g_.symbols.min(ends[0], begin);
                ends[1] = n == 0 ? end : g_.symbols.max(ends[1], end);
            }
            const bool is_point = g_.symbols.subtract(ends[1], ends[0]).is(1);
            append(box, ", ", print.expr(ends[0]) + (is_point ? "" : ":" + print.expr(ends[1])));
        }
        formula volume;
        for (const int memlet : memlets) volume.add(volumes_.points(position, user, g_.memlets[memlet].axes), 1);
        return s_.array_names[id] + (box.empty() ? "" : "[" + box + "]") + "\n volume " +
               volumes_.text_of(volume, print);
    }

    static std::string wrapped(std::string lines) {
        constexpr std::size_t width = 48;
        for (std::size_t at = 0, start = 0; at < lines.size(); ++at) {
            if (lines[at] == ' ' && at - start >= width) lines[at] = '\n';
            if (lines[at] == '\n') start = at;
        }
        return lines;
    }

    void draw_writer(int position) {
        const node& entry = g_.nodes[position];
        const printer print(s_, position);
        const list<int> inputs = inputs_of(entry);
        for (const int memlet : inputs) version_of(g_.array_of(memlet));

        std::string work;
        for (const std::string& line : statements_of(print, entry)) append(work, "\n", line);
        const std::string heading = heading_text(print, entry);
        const bool has_scope = entry.kind == node_kind::map && entry.counts.size > 0;
        const int first = has_scope ? add_node(heading, "shape=trapezium, margin=0")
                          : entry.kind == node_kind::map
                              ? add_node(wrapped(work) + line_text(entry), "shape=octagon")
                              : add_node(heading + "\n" + wrapped(work), "shape=folder, fillcolor=\"#e4f4e4\"");
        const int tasklet = has_scope ? add_node(wrapped(work), "shape=octagon, margin=0") : first;
        const int last = has_scope ? add_node("", "shape=invtrapezium, height=0.15, width=1.2") : first;

        for (int id = 0; id < g_.arrays.size(); ++id) {
            list<int> own;
            for (const int memlet : inputs)
                if (g_.array_of(memlet) == id) own.push(memlet);
            if (!own.empty()) add_edge(version_of(id), first, traffic_text(position, own));
        }
        const std::string combined = entry.is_reduction() ? "style=dashed" : "";
        if (has_scope) {
            add_edge(first, tasklet, "");
            add_edge(tasklet, last, "", combined);
        }
        for (const int memlet : entry.outputs()) {
            list<int> written;
            written.push(memlet);
            versions_[g_.array_of(memlet)] = 0;
            add_edge(last, version_of(g_.array_of(memlet)), traffic_text(position, written), combined);
        }
    }

    subject s_;
    graph& g_ = s_.g;
    volume_finder volumes_{s_};
    std::string edges_;
    list<int> versions_; // for each array, its latest access node in this state, or 0
    int next_ = 0;       // the number of the next node or cluster
    int states_ = 0;
};

template <a_subject S> std::string graphviz(const S& shown) { return dot_writer(shown).text; }

} // namespace memlet::detail
