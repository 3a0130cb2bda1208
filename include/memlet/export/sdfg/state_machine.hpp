#pragma once

// The states of an SDFG and the edges between them, as JSON. Loops are guards with back edges: DaCe 1.0.2 cannot place
// an array that is sized at run time in one of its loop regions.

#include <memlet/export/sdfg/state.hpp>

#include <string>

namespace memlet::detail::sdfg {

/// What leads to the next state, in Python.
struct transition {
    std::string condition = "1";
    std::string symbol{}, value{};
};

class state_machine {
public:
    state_machine() { add_state({.label = "start"}); }

    int last() const { return states_.size() - 1; }

    /// It follows the state `from`. Labels are made distinct.
    int add_after(int from, const state& next, const transition& strategy = {}) {
        add_state(next);
        connect(from, last(), strategy);
        return last();
    }
    int add(const state& next, const transition& strategy = {}) { return add_after(last(), next, strategy); }

    void connect(int from, int to, const transition& strategy = {}) {
        json::object assignments;
        if (!strategy.symbol.empty()) assignments.add_text(strategy.symbol, strategy.value);
        const json::object edge = json::object()
                                      .add("condition", code_block(strategy.condition, "Python"))
                                      .add("assignments", assignments.text());
        edges_.push(of_type("Edge", json::object().add("data", of_type("InterstateEdge", edge).text()))
                        .add_text("src", std::to_string(from))
                        .add_text("dst", std::to_string(to))
                        .text());
    }

    void add_to(json::object& root) const {
        root.add_integer("start_block", 0)
            .add("nodes", "[\n " + joined(states_, ",\n ") + "]")
            .add("edges", "[\n " + joined(edges_, ",\n ") + "]");
    }

private:
    void add_state(state next) {
        next.label.insert(0, "s" + std::to_string(states_.size()) + "_");
        states_.push(state_writer(next).text(states_.size()));
    }

    list<std::string> states_, edges_;
};

} // namespace memlet::detail::sdfg
