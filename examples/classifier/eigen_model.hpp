#pragma once

// The same model in Eigen, for comparison: the same layout and first weights, and nothing allocated while training.

#include "model.hpp"

#include <Eigen/Core>

#include <cmath>

namespace classifier {

class eigen_model {
public:
    explicit eigen_model(const model& start)
        : w1_(as_matrix(ml::view(start.w1))), w2_(as_matrix(ml::view(start.w2))),
          b1_(Eigen::RowVectorXf::Zero(w1_.cols())), b2_(Eigen::RowVectorXf::Zero(w2_.cols())) {}

    float train(features_view features, labels_view label, float rate) {
        const auto x = as_matrix(features);
        predict(x);
        float loss = 0;
        for (Eigen::Index row = 0; row < x.rows(); ++row) {
            loss -= std::log(chance_(row, label(row)));
            chance_(row, label(row)) -= 1;
        }
        error1_.noalias() = chance_ * w2_.transpose();
        error1_ = (hidden_.array() > 0).select(error1_, 0);
        const float step = rate / static_cast<float>(x.rows());
        w2_.noalias() -= step * hidden_.transpose() * chance_;
        b2_ -= step * chance_.colwise().sum();
        w1_.noalias() -= step * x.transpose() * error1_;
        b1_ -= step * error1_.colwise().sum();
        return loss / static_cast<float>(x.rows());
    }

    double share_right(features_view features, labels_view label) {
        predict(as_matrix(features));
        double right = 0;
        for (Eigen::Index row = 0; row < chance_.rows(); ++row) {
            Eigen::Index best = 0;
            chance_.row(row).maxCoeff(&best);
            right += best == label(row) ? 1 : 0;
        }
        return right / static_cast<double>(chance_.rows());
    }

private:
    using matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

    static Eigen::Map<const matrix> as_matrix(features_view x) { return {x.data(), x.extent(0), x.extent(1)}; }

    void predict(const Eigen::Map<const matrix>& x) {
        hidden_.noalias() = x * w1_;
        hidden_ = (hidden_.rowwise() + b1_).cwiseMax(0);
        chance_.noalias() = hidden_ * w2_;
        chance_.rowwise() += b2_;
        per_row_ = chance_.rowwise().maxCoeff();
        chance_.colwise() -= per_row_;
        chance_ = chance_.array().exp();
        per_row_ = chance_.rowwise().sum();
        chance_.array().colwise() /= per_row_.array();
    }

    matrix w1_, w2_;
    Eigen::RowVectorXf b1_, b2_;
    matrix hidden_, chance_, error1_;
    Eigen::VectorXf per_row_;
};

} // namespace classifier
