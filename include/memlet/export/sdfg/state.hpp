#pragma once

// One state of an SDFG as JSON: a tasklet inside nested maps, between the arrays that it reads and the one it writes.

#include <memlet/inspect/json_text.hpp>

#include <string>
#include <string_view>

namespace memlet::detail::sdfg {

/// Both ends belong to it.
struct range {
    std::string first, last;
};

struct memlet_text {
    list<range> subset;
    std::string volume = "1"; // empty if only a run can tell
};

/// The way between an array and a connector of the tasklet.
struct memlet_path {
    std::string array, connector;
    std::string element_type;
    bool is_pointer = false;
    std::string combiner;    // a lambda in Python, or empty
    list<memlet_text> edges; // outermost first: one outside each map, and one at the tasklet
};

struct map_scope {
    list<std::string> parameters;
    list<range> ranges;
    bool is_sequential = false;
};

struct state {
    std::string label;
    std::string code{}; // of the tasklet; with none, the state is empty
    list<map_scope> maps{};
    list<memlet_path> reads{}, writes{};
};

inline std::string code_block(std::string_view code, std::string_view language) {
    // json::string_of would replace the line breaks.
    std::string lines;
    for (std::size_t begin = 0; begin < code.size();) {
        const std::string_view line = code.substr(begin, code.find('\n', begin) - begin);
        const std::string quoted = json::string_of(line);
        lines.append(begin == 0 ? "" : "\\n").append(quoted, 1, quoted.size() - 2);
        begin += line.size() + 1;
    }
    return json::object().add("string_data", '"' + lines + '"').add_text("language", language).text();
}

inline json::object of_type(std::string_view type, const json::object& attributes) {
    return json::object().add_text("type", type).add("attributes", attributes.text());
}

inline std::string joined(const list<std::string>& values, std::string_view separator) {
    std::string text;
    for (const std::string& value : values) append(text, separator, value);
    return text;
}

/// Nodes are numbered thus: the entries of the maps, the tasklet, the exits from the innermost on, and the arrays.
class state_writer {
public:
    explicit state_writer(const state& source) : state_(source), depth_(source.maps.size()), children_(depth_ + 1) {
        if (source.code.empty()) return;
        for (int level = 0; level < depth_; ++level) add_entry(level);
        add_tasklet();
        for (int level = depth_ - 1; level >= 0; --level)
            add_node("MapExit", map_label(level), scope_connectors(source.writes), level);

        list<std::string> sources;
        for (const memlet_path& path : source.reads) sources.push_unique(path.array);
        for (const std::string& array : sources) {
            const int outside = add_access(array);
            for (const memlet_path& path : source.reads)
                if (path.array == array) add_path(path, outside, true);
        }
        // Only edges put a tasklet inside a map.
        for (int level = 0; level < depth_ && source.reads.empty(); ++level)
            add_edge(level, "", level + 1, "", json::object().add_text("volume", "0"));
        for (const memlet_path& path : source.writes) add_path(path, add_access(path.array), false);
    }

    std::string text(int id) const {
        json::object scopes;
        for (int level = -1; level < depth_; ++level)
            scopes.add(std::to_string(level), "[" + joined(children_[level + 1], ", ") + "]");
        return of_type("SDFGState", {})
            .add_text("label", state_.label)
            .add_integer("id", id)
            .add("collapsed", "false")
            .add("scope_dict", scopes.text())
            .add("nodes", "[" + joined(nodes_, ",\n   ") + "]")
            .add("edges", "[" + joined(edges_, ",\n   ") + "]")
            .text();
    }

private:
    static std::string id_or_null(int id) { return id == none ? "null" : json::string_of(std::to_string(id)); }

    static std::string range_text(const list<range>& ranges) {
        const auto axis = [](const range& ends) {
            json::object fields;
            fields.add_text("start", ends.first).add_text("end", ends.last).add_text("step", "1").add_text("tile", "1");
            return fields.text();
        };
        return json::object().add_text("type", "Range").add("ranges", json::array_of(ranges, axis)).text();
    }

    static json::object scope_connectors(const list<memlet_path>& paths) {
        json::object in;
        json::object out;
        for (const memlet_path& path : paths)
            in.add("IN_" + path.connector, "null"), out.add("OUT_" + path.connector, "null");
        return json::object().add("in_connectors", in.text()).add("out_connectors", out.text());
    }

    static std::string tasklet_connectors(const list<memlet_path>& paths) {
        json::object connectors;
        for (const memlet_path& path : paths) {
            const std::string element = json::string_of(path.element_type);
            connectors.add(path.connector, path.is_pointer
                                               ? json::object().add_text("type", "pointer").add("dtype", element).text()
                                               : element);
        }
        return connectors.text();
    }

    std::string map_label(int level) const { return state_.label + "_map" + std::to_string(level); }
    int exit_of(int level) const { return level == none ? none : (2 * depth_) - level; }

    /// `scope` is the level of the map that holds the node, or `none`.
    int add_node(std::string_view type, const std::string& label, const json::object& attributes, int scope) {
        const int id = nodes_.size();
        children_[scope + 1].push(std::to_string(id));
        return nodes_.push(of_type(type, attributes)
                               .add_text("label", label)
                               .add_integer("id", id)
                               .add("scope_entry", id_or_null(scope))
                               .add("scope_exit", id_or_null(exit_of(id < depth_ ? id : scope)))
                               .text());
    }

    void add_entry(int level) {
        const map_scope& map = state_.maps[level];
        add_node("MapEntry", map_label(level),
                 scope_connectors(state_.reads)
                     .add_text("label", map_label(level))
                     .add("params", json::array_of(map.parameters, json::string_of))
                     .add("range", range_text(map.ranges))
                     .add_text("schedule", map.is_sequential ? "Sequential" : "Default"),
                 level - 1);
    }

    void add_tasklet() {
        json::object attributes;
        attributes.add_text("label", state_.label)
            .add("code", code_block(state_.code, "CPP"))
            .add("in_connectors", tasklet_connectors(state_.reads))
            .add("out_connectors", tasklet_connectors(state_.writes));
        // Else DaCe's simplification would drop it.
        if (state_.writes.empty()) attributes.add("side_effects", "true");
        add_node("Tasklet", state_.label, attributes, depth_ - 1);
    }

    int add_access(const std::string& array) {
        return add_node("AccessNode", array, json::object().add_text("data", array), none);
    }

    void add_edge(int from, const std::string& source, int to, const std::string& sink, const json::object& memlet) {
        edges_.push(of_type("MultiConnectorEdge", json::object().add("data", of_type("Memlet", memlet).text()))
                        .add("src", id_or_null(from))
                        .add("dst", id_or_null(to))
                        .add("src_connector", source.empty() ? "null" : json::string_of(source))
                        .add("dst_connector", sink.empty() ? "null" : json::string_of(sink))
                        .text());
    }

    void add_path(const memlet_path& path, int array, bool is_read) {
        const std::string in = "IN_" + path.connector;
        const std::string out = "OUT_" + path.connector;
        for (int level = 0; level <= depth_; ++level) {
            const memlet_text& edge = path.edges[level];
            json::object memlet;
            memlet.add_text("data", path.array)
                .add("subset", range_text(edge.subset))
                .add_text("volume", edge.volume.empty() ? "0" : edge.volume)
                .add("dynamic", edge.volume.empty() ? "true" : "false")
                .add("is_data_src", is_read ? "true" : "false");
            if (!path.combiner.empty()) memlet.add_text("wcr", path.combiner);
            const std::string outer = level == 0 ? "" : is_read ? out : in;
            const std::string& inner = level == depth_ ? path.connector : is_read ? in : out;
            if (is_read)
                add_edge(level == 0 ? array : level - 1, outer, level, inner, memlet);
            else
                add_edge(exit_of(level), inner, level == 0 ? array : exit_of(level - 1), outer, memlet);
        }
    }

    const state& state_;
    int depth_;
    list<list<std::string>> children_; // of the state, and then of each map
    list<std::string> nodes_, edges_;
};

} // namespace memlet::detail::sdfg
