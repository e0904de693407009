#pragma once

#include "kernels/backend.hpp"
#include "kernels/cpu/thread_pool.hpp"

namespace sower::kernels::cpu {

std::unique_ptr<Sampler> make_sampler(Backend& backend, ThreadPool& pool,
                                      const SamplingProblem& problem);

}  // namespace sower::kernels::cpu
