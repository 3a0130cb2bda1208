#include "passes/collisions.hpp"

#include <memlet/analysis/conflicts.hpp>
#include <memlet/analysis/usage.hpp>
#include <memlet/library/conv/node.hpp>
#include <memlet/transform/edit.hpp>

#include <array>
#include <map>
#include <utility>

namespace memlet::testing {
namespace {

/// The outputs of a map that has several can only be watched.
std::string doubt_in(graph& g, const node& user, bool watches = false) {
    if (!user.writes()) return "";
    if (user.writes_in_tasklet) return watches ? "the outputs of a map may meet" : "";
    bit_set safe = determined_axes(g, user.write, user.counts) | user.reduced | user.ordered;
    for (int axis = 0; axis < user.counts.size; ++axis)
        safe |= user.counts[axis].is(0) ? user.all_axes() : user.counts[axis].is(1) ? bit(axis) : 0;
    if (safe != user.all_axes() && !(user.kind == node_kind::map && user.as_map().writes_each_once))
        return "independent points may write the same element";
    return user.ordered == 0 && !reads_before_writing(g, user) ? "a node may read what it has overwritten" : "";
}

/// Watches one map for an element that one point writes and another touches.
class collision_watch : public interpreter_observer {
public:
    bool has_collided = false;

    collision_watch(const graph& g, int position) : g_(g), map_(g.nodes[position]), position_(position) {}

    void begins(int /*position*/) override { elements_.clear(); }
    void turns_to(int position) override { is_watching_ = position == position_; }
    void applies(int /*id*/, int /*operation*/, dtype /*operands*/, const std::int64_t* /*point*/) override {}

    void touches(const memlet_entry& place, std::size_t offset, bool writes, const std::int64_t* point) override {
        if (!is_watching_ || !g_.writes_to(map_, place.array) || (!writes && map_.ordered != 0)) return;
        independent_point here{};
        for (int axis = 0; axis < map_.counts.size; ++axis)
            if (!has(map_.reduced | map_.ordered, axis)) here.at(static_cast<std::size_t>(axis)) = point[axis];
        element& touched = elements_.try_emplace({place.array, offset}, element{here}).first->second;
        touched.is_shared = touched.is_shared || touched.first != here;
        touched.is_written = touched.is_written || writes;
        has_collided = has_collided || (touched.is_shared && touched.is_written);
    }

private:
    using independent_point = std::array<std::int64_t, max_axes>;

    struct element {
        independent_point first;
        bool is_shared = false, is_written = false;
    };

    const graph& g_;
    node map_;
    int position_;
    bool is_watching_ = false;
    std::map<std::pair<int, std::size_t>, element> elements_;
};

} // namespace

std::string doubt_about(graph g) {
    for (const node& user : g.nodes)
        if (std::string doubt = doubt_in(g, user); !doubt.empty()) return doubt;
    return "";
}

std::string collision_in(graph g, const std::vector<std::vector<numbers>>& inputs) {
    for (int position = 0; position < g.nodes.size(); ++position) {
        std::string doubt = doubt_in(g, g.nodes[position], true);
        if (doubt.empty()) continue;
        // The points of a library node are not those that the interpreter reports.
        if (library::conv::is(g.nodes[position])) {
            list<node> maps = library::conv::expand(g, g.nodes[position]);
            splice(g, position, position + 1, maps);
            return collision_in(g, inputs);
        }
        if (g.nodes[position].kind != node_kind::map) return doubt;
        collision_watch watch(g, position);
        for (const std::vector<numbers>& arguments : inputs) interpret(g, arguments, &watch);
        if (watch.has_collided) return doubt;
    }
    return "";
}

} // namespace memlet::testing
