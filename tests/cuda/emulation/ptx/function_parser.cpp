// Turns the tokens of one function into instructions, with each name resolved to a register or an address.

#include "module.hpp"
#include "tokens.hpp"

#include <algorithm>
#include <ranges>
#include <string>
#include <utility>

namespace memlet::testing::emulation::ptx {
namespace {

#define MEMLET_PTX_NAME(name) #name,
constexpr std::string_view opcode_names[] = {MEMLET_PTX_OPCODES(MEMLET_PTX_NAME)};
constexpr std::string_view modifier_names[] = {MEMLET_PTX_MODIFIERS(MEMLET_PTX_NAME)};
#undef MEMLET_PTX_NAME

/// They ask for what is done anyway, or allow less accuracy, or are about caches.
constexpr std::string_view ignored_modifiers[] = {"rn", "approx", "full", "uni", "sync", "aligned", "idx", "r", "clamp",
                                                  "gpu", "gl", "cta", "sc", "acq_rel", "nc", "const",
                                                  // The only forms of their instructions that are known.
                                                  "async", "cg", "m8n8", "x4", "m16n8k16", "row", "col", "m64n64k16",
                                                  "proxy", "shared::cta",
                                                  // A product of a warpgroup is done as soon as it starts.
                                                  "fence", "commit_group", "wait_group"};

std::size_t position_in(std::span<const std::string_view> names, std::string_view name) {
    return std::ranges::find(names, name) - names.begin();
}

/// Such as `ld.global.v4.f32`. With a part that it does not know, the instruction faults if it is ever reached.
void decode(std::string_view mnemonic, instruction& made) {
    made.code = static_cast<opcode>(position_in(opcode_names, mnemonic.substr(0, mnemonic.find('.'))));
    int types = 0;
    data_type later;
    for (const auto piece : mnemonic | std::views::split('.') | std::views::drop(1)) {
        const std::string_view part(piece.begin(), piece.end());
        if (const auto type = type_named(part))
            *(types == 0 ? &made.type : types == 1 ? &made.source_type : &later) = *type, ++types;
        else if (const std::size_t found = position_in(modifier_names, part); found < std::size(modifier_names))
            made.modifiers |= std::uint64_t{1} << found;
        else if (position_in(ignored_modifiers, part) == std::size(ignored_modifiers))
            made.code = opcode::unknown;
    }
}

} // namespace

class function_parser {
public:
    function_parser(module& owner, std::size_t start) : owner_(owner), in_{owner.tokens_, start} {}

    function parse() {
        scopes_.push_back({{"_", {discarded}},
                           {"%tid.x", {thread_index}},
                           {"%ntid.x", {block_threads}},
                           {"%ctaid.x", {block_index}},
                           {"%nctaid.x", {grid_blocks}},
                           {"%laneid", {lane_index}},
                           {"%envreg1", {grid_workspace_high}},
                           {"%envreg2", {grid_workspace_low}}});
        for (const std::string axis : {".y", ".z"}) {
            scopes_[0]["%tid" + axis] = scopes_[0]["%ctaid" + axis] = {zero, 0};
            scopes_[0]["%ntid" + axis] = scopes_[0]["%nctaid" + axis] = {zero, 1};
        }
        parse_parameters();
        made_.returned = made_.parameters.size();
        in_.next();
        parse_parameters();
        while (in_.peek() != "{") in_.next();
        do parse_statement();
        while (scopes_.size() > 1);
        for (const auto& [at, label] : branches_) {
            const auto table = branch_tables_.find(label);
            for (const std::string_view each : table == branch_tables_.end() ? std::vector{label} : table->second)
                made_.code[at].targets.push_back(labels_.at(each));
        }
        return std::move(made_);
    }

private:
    void parse_parameters() {
        if (!in_.accept("(") || in_.accept(")")) return;
        do made_.parameters.push_back(declare_in_frame());
        while (in_.next() == ",");
    }

    variable declare_in_frame() {
        const declaration declared = in_.next_declaration();
        const variable place{made_.frame_bytes, declared.bytes};
        made_.frame_bytes += (declared.bytes + 15) / 16 * 16;
        scopes_.back()[std::string(declared.name)] = {frame_start, place.start};
        return variables_[declared.name] = place;
    }

    /// Such as `.b32 %r<9>` or `.pred p, q`.
    void declare_registers() {
        while (in_.peek()[0] == '.') in_.next();
        do {
            const std::string name(in_.next());
            if (!in_.accept("<")) {
                scopes_.back()[name] = {made_.registers++};
                continue;
            }
            const word count = number_in(in_.next());
            for (word n = 0; n < count; ++n) scopes_.back()[name + std::to_string(n)] = {made_.registers++};
            in_.next();
        } while (in_.accept(","));
    }

    void parse_statement() {
        if (in_.accept("{")) {
            scopes_.emplace_back();
        } else if (in_.accept("}")) {
            scopes_.pop_back();
        } else if (in_.peek().starts_with(".reg")) {
            declare_registers();
        } else if (in_.peek() == ".local" || in_.peek() == ".param") {
            declare_in_frame();
        } else if (in_.peek() == ".shared") {
            const declaration declared = in_.next_declaration();
            scopes_.back()[std::string(declared.name)] = {zero, owner_.place_in_shared_memory(declared.bytes)};
        } else if (in_.peek(1) == ":") {
            parse_label();
        } else if (!in_.accept(";") && !in_.accept(".pragma")) {
            parse_instruction();
        }
    }

    void parse_label() {
        const std::string_view name = in_.next();
        in_.next();
        labels_[name] = made_.code.size();
        if (!in_.accept(".branchtargets")) return;
        do branch_tables_[name].push_back(in_.next());
        while (in_.accept(","));
    }

    void parse_instruction() {
        instruction& made = made_.code.emplace_back();
        const std::string_view first = in_.peek();
        if (in_.accept("@")) made.guard = next_operand();
        decode(in_.next(), made);
        if (made.code == opcode::brx_) made.operands[0] = next_operand(), in_.next();
        if (made.code == opcode::bra_ || made.code == opcode::brx_)
            branches_.emplace_back(made_.code.size() - 1, in_.next());
        else if (made.code == opcode::call_)
            parse_call(made);
        else if (made.code != opcode::unknown)
            parse_operands(made);
        while (in_.peek() != ";") in_.next();
        made.text = {first.begin(), in_.peek().begin()};
    }

    /// Such as `(result), name, (first, second)`.
    void parse_call(instruction& made) {
        for (; in_.peek() != ";"; in_.next()) {
            if (const auto found = variables_.find(in_.peek()); found != variables_.end())
                made.passed.push_back(found->second);
            else if (in_.peek().size() > 1)
                made.callee = in_.peek();
        }
    }

    void parse_operands(instruction& made) {
        if (made.code == opcode::wgmma_) made.operands.resize(41);
        for (std::size_t count = 0; in_.peek() != ";"; in_.accept(",")) {
            if (in_.accept("{")) {
                int& members = count == 0 ? made.results : made.sources;
                members = 0;
                do made.operands.at(count++) = next_operand(), ++members;
                while (in_.next() == ",");
            } else if (in_.accept("[")) {
                operand& address = made.operands.at(count++) = next_operand();
                if (in_.accept("+")) address.offset += number_in(in_.next());
                in_.next();
            } else {
                made.operands.at(count++) = next_operand();
                if (in_.accept("|")) made.second_result = next_operand().reg;
            }
        }
    }

    operand next_operand() {
        const bool is_negated = in_.accept("!");
        operand found = named(in_.next());
        found.is_negated = is_negated;
        return found;
    }

    operand named(std::string_view name) const {
        if (is_number(name)) return {zero, number_in(name)};
        for (const auto& scope : scopes_ | std::views::reverse)
            if (const auto found = scope.find(name); found != scope.end()) return found->second;
        if (const auto found = owner_.addresses_.find(name); found != owner_.addresses_.end())
            return {zero, found->second};
        throw fault{"the interpreter does not know " + std::string(name)};
    }

    module& owner_;
    token_reader in_;
    function made_;
    std::vector<std::map<std::string, operand, std::less<>>> scopes_;
    std::map<std::string_view, variable> variables_;
    std::map<std::string_view, std::size_t> labels_;
    std::map<std::string_view, std::vector<std::string_view>> branch_tables_;
    std::vector<std::pair<std::size_t, std::string_view>> branches_;
};

const function& module::function_named(std::string_view name) {
    if (const auto found = functions_.find(name); found != functions_.end()) return found->second;
    if (!defines(name)) throw fault{"there is no PTX for " + std::string(name)};
    return functions_.emplace(name, function_parser(*this, definitions_.at(name)).parse()).first->second;
}

} // namespace memlet::testing::emulation::ptx
