#pragma once

#include <sower/arrays.hpp>
#include <sower/compare.hpp>
#include <sower/cost.hpp>
#include <sower/errors.hpp>
#include <sower/noise.hpp>
#include <sower/options.hpp>
#include <sower/plan.hpp>
#include <sower/problems.hpp>
#include <sower/solution.hpp>
#include <sower/summary.hpp>
