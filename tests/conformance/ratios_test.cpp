#include "host/softmin/ratios.hpp"
#include "tests/conformance/scene.hpp"

namespace sower::tests {
namespace {

class RatioPasses : public Conformance {
 protected:
  /// Each kind of noise, on rows that fill neither a tile nor a slice. Some lie far from the rest.
  static std::vector<Given> noisy_scenes(std::size_t rows, std::size_t columns) {
    Random random(3);
    const auto made = [&](std::size_t count, int width, const auto& change) {
      std::vector<double> values = problems::uniform_cube(count, width, random);
      for (std::size_t entry = 0; entry < values.size(); ++entry)
        values[entry] = change(values[entry], entry / width, entry % width);
      return Matrix(std::move(values), width);
    };
    const auto spread = [](double u, std::size_t row, std::size_t) {
      return 3 * u + (row >= 256 ? 40 : 0);
    };
    const auto place = [](double u, std::size_t row, std::size_t) {
      return 3 * u + (row % 2 == 0 ? 40 : 0);
    };
    const auto sigma = [](double u, std::size_t, std::size_t) { return 0.5 + u; };
    const auto covariance = [](double u, std::size_t row, std::size_t k) {
      return k % 4 == 0 ? 1 + u : 0.1 * static_cast<double>(row % 4);
    };
    const auto count = [](double u, std::size_t, std::size_t) { return std::floor(6 * u); };
    const auto chance = [](double u, std::size_t row, std::size_t) {
      return row < 2 ? static_cast<double>(row) : u;
    };
    const auto sparse = [](double u, std::size_t, std::size_t k) {
      return k > 0 && u < 0.3 ? 0 : u;
    };
    const auto scene = [](const Matrix& points, const Matrix& support, const Noise& noise) {
      return Given{
          .task = Task::deconvolve, .sources = {{points}}, .support = {support}, .noise = noise};
    };
    const Matrix x = made(rows, 3, spread);
    const Matrix y = made(columns, 3, place);
    const auto width = static_cast<int>(columns);
    return {scene(x, y, Gaussian{0.7}),
            scene(x, y, Gaussian{made(rows, 3, sigma)}),
            scene(x, y, Covariance{made(rows, 9, covariance)}),
            scene(made(rows, 1, count), made(columns, 1, chance), Poisson{made(rows, 1, sigma)}),
            scene(made(rows, 1, count), made(columns, 1, chance), Binomial{5.0}),
            scene({}, {}, Likelihoods{made(rows, width, sparse)}),
            scene({}, {}, LogLikelihoods{{std::vector(rows * columns, -700.5F), width}})};
  }

  /// compute(ratios, mixture, softmin) returns a vector on the host.
  template <class Compute>
  static void expect_conformance(std::size_t rows, std::size_t columns, const Compute& compute) {
    for (const Given& given : noisy_scenes(rows, columns)) {
      EXPECT_TRUE(conforms(1e-11, [&](Backend& backend) {
        Intake intake = take_in(backend, given);
        Monitor monitor;
        const Ratios ratios = Ratios::of(intake.problem, monitor).value();
        ComponentList list = components_of(intake.problem);
        Vec records;
        if (const CountFamily family = intake.noise->family(); family != CountFamily::none) {
          records = Vec::from_host(backend, records_at(family, intake.support_points.to_host()));
          list.records = records.data();
        }
        Random random(4);
        const WeightedComponents mixture(list, problems::uniform_cube(columns, 1, random));
        return compute(ratios, mixture, ratios.softmin(mixture));
      })) << name_of(*given.noise).name();
    }
  }
};
SOWER_RUN_ON(RatioPasses, every_backend());

TEST_P(RatioPasses, Rows) {
  expect_conformance(261, 5,
                     [](const Ratios& ratios, const WeightedComponents& mixture, const Vec& a) {
                       using kernels::RowStatistic;
                       const Vec values = Vec::from_host(a.backend(), mixture.log_masses);
                       std::vector<Vec> all;
                       all.push_back(a.clone());
                       all.push_back(ratios.softmin(mixture, &a));
                       for (const RowStatistic statistic :
                            {RowStatistic::mean, RowStatistic::spread, RowStatistic::rank})
                         all.push_back(ratios.summarise(mixture, a, statistic, values, a, 0.4));
                       return concatenate(std::move(all)).to_host();
                     });
}

TEST_P(RatioPasses, Columns) {
  expect_conformance(
      261, is_slow() ? 4 : 131,
      [](const Ratios& ratios, const WeightedComponents& mixture, const Vec& a) {
        std::vector<double> all = ratios.moments(mixture.list, a, Moments::value);
        for (const Moments wanted : {Moments::gradient, Moments::curvatures, Moments::hessian})
          std::ranges::copy(ratios.moments(mixture.list, a, wanted), std::back_inserter(all));
        return all;
      });
}

TEST_P(RatioPasses, Products) {
  expect_conformance(261, is_slow() ? 3 : 7,
                     [](const Ratios& ratios, const WeightedComponents& mixture, const Vec& a) {
                       std::vector<double> all = ratios.products(mixture.list, a.data(), false);
                       std::ranges::copy(ratios.products(mixture.list, a.data(), true),
                                         std::back_inserter(all));
                       return all;
                     });
}

}  // namespace
}  // namespace sower::tests
