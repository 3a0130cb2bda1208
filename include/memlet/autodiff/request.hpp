#pragma once

// Records a derivative in a program: copies of its inputs, then the kernel, and zeros to take the answer.

#include <memlet/autodiff/differentiate.hpp>
#include <memlet/lang/program.hpp>
#include <memlet/lang/whole_arrays.hpp>

namespace memlet::detail::autodiff {

/// Its functions take and give expressions. The inputs come first, then the outputs, and then `finish`. Seeds
/// follow the values that they are like.
class request {
public:
    constexpr request(program& code, bool is_forward) : code_(code), wanted_{is_forward, code.derivative_order > 0} {}

    /// Returns what the kernel is to take instead.
    constexpr int input(int value) {
        if (!is_fractional(code_[value].value.type)) return inputs_.push(value), value;
        inputs_.push(code_.retyped(code_.read(wanted_.inputs[wanted_.inputs.push(local(value))]), code_[value].value));
        return inputs_.back();
    }

    /// Around the kernel. Forward mode differentiates the rule of a user's node once more.
    constexpr void enter() { code_.derivative_order += wanted_.is_forward ? 2 : 1; }
    constexpr void leave() { code_.derivative_order -= wanted_.is_forward ? 2 : 1; }

    /// Returns the value for the caller.
    constexpr int output(int value) {
        const int array = local(value);
        if (is_fractional(code_[value].value.type)) wanted_.outputs.push(array);
        return outputs_[outputs_.push(code_.retyped(code_.read(array), code_[value].value))];
    }

    /// A number stands for all elements.
    constexpr void seed(int value) {
        const int like = (wanted_.is_forward ? inputs_ : outputs_)[seeds_++];
        if (!is_fractional(code_[like].value.type)) return;
        const dtype type = derivative_type(code_[like].value.type);
        const int array = local(zeros_like(like, type));
        code_.assign(code_.read(array), code_.completed(code_.cast(value, type)), none, 0);
        wanted_.seeds.push(array);
    }

    constexpr void finish() {
        for (const int like : wanted_.is_forward ? outputs_ : inputs_) {
            const int array = local(zeros_like(like, code_[like].value.type));
            if (is_fractional(code_[like].value.type)) wanted_.derivatives.push(array);
            answers_.push(array);
        }
        for (int n = 0; n < answers_.size(); ++n)
            answers_[n] =
                code_.retyped(code_.read(answers_[n]), code_[(wanted_.is_forward ? outputs_ : inputs_)[n]].value);
        const int number = code_.derivatives.empty() ? 0 : code_.derivatives.back().number + 1;
        for (const derivative_part part :
             {derivative_part::input, derivative_part::output, derivative_part::seed, derivative_part::derivative})
            for (const int array : wanted_.arrays(part))
                if (!wanted_.derivatives.empty())
                    code_.derivatives.push({number, part, array, wanted_.is_forward, wanted_.is_nested});
        code_.differentiate = differentiate;
    }

    /// The derivative for the next input, or in forward mode the next output.
    constexpr int next_answer() { return answers_[taken_++]; }

private:
    constexpr int local(int value) {
        if (code_[value].free != 0 || code_.is_masked())
            code_.fail(diagnostic_kind::derivative_per_element, code_.line_of(value));
        return code_.define(storage::transient, value, 0);
    }

    constexpr int zeros_like(int like, dtype type) {
        const int zero = code_.cast(code_.integer(0), type);
        return code_[like].rank == 0 ? zero : filled_like(code_, like, zero);
    }

    program& code_;
    derivative wanted_;
    list<int> inputs_, outputs_, answers_;
    int seeds_ = 0, taken_ = 0;
};

} // namespace memlet::detail::autodiff
