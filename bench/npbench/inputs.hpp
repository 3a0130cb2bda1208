#pragma once

// The seeded inputs of every kernel: `gallery::plain::<name>_inputs`.

#include <gallery/plain/cavity_flow.hpp>
#include <gallery/plain/irregular.hpp>
#include <gallery/plain/matrix_products.hpp>
#include <gallery/plain/nbody.hpp>
#include <gallery/plain/networks.hpp>
#include <gallery/plain/pointwise.hpp>
#include <gallery/plain/signals.hpp>
#include <gallery/plain/solvers.hpp>
#include <gallery/plain/stencils.hpp>
#include <gallery/plain/vector_products.hpp>
