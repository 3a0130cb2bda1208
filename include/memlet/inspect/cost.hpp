#pragma once

// What `kernel::cost` returns, and how it is put together.

#include <memlet/inspect/cost/work.hpp>
#include <memlet/inspect/table.hpp>

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

namespace memlet::inline MEMLET_ISA {
namespace detail {

struct cost_figures {
    std::int64_t flops = 0;
    std::int64_t bytes = 0; // read and written
    std::int64_t workspace_bytes = 0;
    certainty basis = certainty::exact; // of the least certain of the three
    std::string flops_formula, bytes_formula, workspace_formula;
};

} // namespace detail

/// A map or library node, over all its runs. Its workspace is the temporary that it is the first to write.
struct node_cost : detail::cost_figures {
    std::string name;
    int line = 0;
};

/// The figures and the formulas follow the optimiser.
struct kernel_cost : detail::cost_figures {
    std::vector<node_cost> nodes;
};

namespace detail {

template <a_subject S> class cost_finder {
public:
    kernel_cost found;

    cost_finder(S& shown, const strided_data* data, std::int64_t known_workspace)
        : s_(shown), counter_(shown, data, traffic_rule::volumes), slots_(shown.g.arrays.size()),
          sized_by_data_(shown.g.arrays.size()) {
        for (int n = 0; n < s_.g.nodes.size(); n += 1 + s_.g.nodes[n].members()) {
            if (!s_.g.nodes[n].writes() && s_.g.nodes[n].kind != node_kind::group) continue;
            int position = counter_.writers_at(n).begin;
            for (const work& own : counter_.of_writers_at(n)) add_node(position++, own);
        }
        fill_in(found, total_, workspace_with(known_workspace));
        found.workspace_formula = workspace_text(found.workspace_bytes);
    }

private:
    std::string text_of(const formula& given) const {
        return volume_finder(s_).text_of(given, printer(s_, none, false));
    }

    void fill_in(cost_figures& figures, const work& done, const amount& workspace) const {
        figures.flops = done.flops.number.value, figures.flops_formula = text_of(done.flops.symbolic);
        figures.bytes = done.bytes.number.value, figures.bytes_formula = text_of(done.bytes.symbolic);
        figures.workspace_bytes = workspace.value;
        figures.basis = std::max({done.flops.number.basis, done.bytes.number.basis, workspace.basis});
    }

    void add_node(int position, const work& own) {
        counter_.add(total_.flops, own.flops);
        counter_.add(total_.bytes, own.bytes);
        figure temporary;
        for (const int memlet : s_.g.nodes[position].outputs()) counter_.add(temporary, temporary_of(position, memlet));
        node_cost& entry = found.nodes.emplace_back();
        entry.name = counter_.name_of_writer(position);
        entry.line = s_.g.nodes[position].line;
        entry.workspace_formula = text_of(temporary.symbolic);
        fill_in(entry, own, temporary.number);
    }

    figure temporary_of(int position, int memlet) {
        const int id = s_.g.array_of(memlet);
        const array target = s_.g.arrays[id];
        if (target.where != storage::transient || started_.contains(id)) return {};
        started_.push(id);
        figure size;
        size.symbolic.add(volume_finder(s_).size_of_target(position, memlet), size_of(target.type));
        size.number.value = counter_.value_of(size.symbolic);
        bit_set context = 0;
        for (const affine& extent : target.extents) context |= s_.g.symbols.context(extent);
        if ((context & (reads_data | may_throw)) != 0) {
            size.number.basis = size.symbolic.basis;
            amount& room = sized_by_data_[target.slot];
            room.value = std::max(room.value, size.number.value), room.doubt(size.number.basis);
        }
        slots_[target.slot].push(size);
        return size;
    }

    amount workspace_with(std::int64_t known) const {
        amount all{known};
        for (const amount& room : sized_by_data_) all.add(room);
        return all;
    }

    /// Temporaries that take turns in a slot need the room of the largest. The rest follows from the back end's
    /// choices, for which there is no formula.
    std::string workspace_text(std::int64_t all_bytes) const {
        constexpr std::int64_t padding = 63;
        formula plain;
        std::string text;
        amount explained;
        for (const list<figure>& slot : slots_) {
            list<std::string> sizes;
            std::int64_t most = 0;
            for (const figure& size : slot) {
                sizes.push_unique(text_of({size.symbolic.value}));
                most = std::max(most, size.number.value);
                plain.basis = std::max(plain.basis, size.symbolic.basis);
            }
            if (!slot.empty()) explained.add({most}), explained.add({padding});
            if (sizes.size() == 1) plain.add(slot[0].symbolic, 1);
            std::string choices;
            for (const std::string& size : sizes) append(choices, ", ", size);
            if (sizes.size() > 1) append(text, " + ", "max(" + choices + ")");
        }
        if (!plain.value.terms.empty()) append(text, " + ", text_of({plain.value}));
        if (all_bytes > explained.value) append(text, " + ", "scratch");
        return (plain.basis == certainty::exact ? "" : "<= ") + (text.empty() ? "0" : text);
    }

    S& s_;
    work_counter<S> counter_;
    work total_;
    list<int> started_;
    list<list<figure>> slots_;   // the temporaries of each
    list<amount> sized_by_data_; // for each slot
};

/// `data` has an entry for each argument, or is null. `known_workspace` is what the back end needs, as far as it can
/// tell without reading data.
template <a_subject S> kernel_cost cost_of_call(S shown, const strided_data* data, std::int64_t known_workspace) {
    return cost_finder<S>(shown, data, known_workspace).found;
}

template <std::same_as<kernel_cost> Cost> std::string cost_table(const Cost& cost) {
    list<list<std::string>> rows;
    rows.push(row_of("flops", "bytes", "workspace", "node"));
    std::string formulas;
    const auto add = [&](const cost_figures& figures, const std::string& name) {
        constexpr const char* remarks[] = {"", ", at most", ", with 1 for each count that only a run can tell"};
        rows.push(row_of(std::to_string(figures.flops), std::to_string(figures.bytes),
                         std::to_string(figures.workspace_bytes), name + remarks[static_cast<int>(figures.basis)]));
        formulas += printable(name) + "\n  flops      " + figures.flops_formula + "\n  bytes      " +
                    figures.bytes_formula + "\n";
        if (figures.workspace_formula != "0") formulas += "  workspace  " + figures.workspace_formula + "\n";
    };
    for (const node_cost& entry : cost.nodes) add(entry, name_and_line(entry));
    add(cost, "total");
    return table_of(rows) + "\n" + formulas;
}

} // namespace detail

/// A table of the numbers, and then the formulas.
template <class Traits, std::same_as<kernel_cost> Cost>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const Cost& cost) {
    return out << detail::cost_table(cost);
}

} // namespace memlet::inline MEMLET_ISA
