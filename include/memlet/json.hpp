#pragma once

// Loads the graphs that `kernel::json` saves, shows them, and runs them in the interpreter. It needs nlohmann-json.

#include <memlet/support/hide_macros.inc>

#include <memlet/export/json/reader.hpp>
#include <memlet/export/json/writer.hpp>
#include <memlet/inspect/explain.hpp>
#include <memlet/inspect/graphviz.hpp>
#include <memlet/kernel/arguments.hpp>
#include <memlet/kernel/interpreted_call.hpp>

#include <string>
#include <string_view>
#include <utility>

namespace memlet::inline MEMLET_ISA {

/// A graph that has been loaded and validated.
class saved_graph {
public:
    std::string json() const { return detail::json::write(shown_); }
    std::string explain() const { return detail::explain(shown_); }
    std::string graphviz() const { return detail::graphviz(shown_); }

    /// Takes arguments of the element types and ranks that the graph was saved for. `Results` are what the kernel
    /// returns: numbers and `ml::tensor`s. If it throws, nothing is written.
    template <detail::graph_result... Results, class... Arguments>
        requires(!detail::holds_device_array<Arguments>() && ...)
    auto run([[maybe_unused]] Arguments&&... arguments) const {
        if constexpr ((detail::is_argument<Arguments>() && ...))
            return detail::interpreted_call(shown_.g).run<Results...>(
                detail::normalised(std::forward<Arguments>(arguments))...);
        else
            detail::refuse_arguments<saved_graph, Arguments...>();
    }

    bool operator==(const saved_graph& other) const { return json() == other.json(); }

private:
    friend saved_graph graph_from_json(std::string_view text);

    explicit saved_graph(detail::subject shown) : shown_(std::move(shown)) {}

    detail::subject shown_;
};

/// Throws `ml::error`, with the place in the text, unless it is a valid graph.
inline saved_graph graph_from_json(std::string_view text) { return saved_graph(detail::json::read(text)); }

} // namespace memlet::inline MEMLET_ISA

#define MEMLET_INCLUDES_JSON
#include <memlet/numerical/pairings.inc>

#include <memlet/support/restore_macros.inc>
