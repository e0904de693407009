#include "host/intake/noise_terms.hpp"

#include "host/core/text.hpp"
#include "host/intake/given.hpp"

#include <Eigen/Cholesky>

#include <algorithm>
#include <iomanip>
#include <limits>

namespace sower {
namespace {

using kernels::CountRow;
using kernels::NoiseKind;

/// Their squares and fourth powers stay in range.
constexpr double kLeastSigma = 1e-60;
constexpr double kLargestSigma = 1e60;
/// Every whole number up to here is a double.
constexpr double kLargestCount = 0x1p53;
constexpr double kLeastExposure = 1e-30;
constexpr double kLargestExposure = 1e30;
/// Of the two deviations' product. It allows for a matrix that was rounded to floats.
constexpr double kMostAsymmetry = 1e-6;
/// Of a coordinate's variance: what must be left of it when the earlier ones are known.
constexpr double kLeastFreeVariance = 1e-13;
const double kLogRootTwoPi = std::log(2 * kernels::kPi) / 2;

/// With enough digits to show that it is not whole.
std::string in_full(double value) {
  return text(std::setprecision(std::numeric_limits<double>::digits10), value);
}

bool is_count(double value) {
  return value >= 0 && value <= kLargestCount && value == std::floor(value);
}

/// Adds one covariance's terms. `entry(k, l)` names an entry of it.
template <class Name>
void add_covariance(const Eigen::MatrixXd& matrix, const FieldName& name, const Name& entry,
                    NoiseTerms& noise) {
  const auto dimension = static_cast<int>(matrix.rows());
  const Eigen::VectorXd deviations = matrix.diagonal().cwiseSqrt();
  for (int k = 0; k < dimension; ++k) {
    if (!(deviations[k] >= kLeastSigma && deviations[k] <= kLargestSigma)) {
      refuse(entry(k, k), " is ", matrix(k, k), "; a covariance must be positive definite, with ",
             "variances between ", kLeastSigma * kLeastSigma, " and ",
             kLargestSigma * kLargestSigma);
    }
    for (int l = 0; l < k; ++l) {
      if (std::abs(matrix(k, l) - matrix(l, k)) <= kMostAsymmetry * deviations[k] * deviations[l])
        continue;
      refuse(entry(k, l), " is ", matrix(k, l), " and its mirror image is ", matrix(l, k),
             "; a covariance must be finite and symmetric");
    }
  }
  Eigen::MatrixXd correlations = matrix;
  for (int k = 0; k < dimension; ++k) {
    for (int l = 0; l < dimension; ++l)
      correlations(k, l) = (matrix(k, l) + matrix(l, k)) / 2 / (deviations[k] * deviations[l]);
  }
  const Eigen::LLT<Eigen::MatrixXd> factor(correlations);
  const Eigen::MatrixXd& lower = factor.matrixLLT();
  if (factor.info() != Eigen::Success ||
      !(lower.diagonal().cwiseAbs2().minCoeff() > kLeastFreeVariance))
    refuse(name, " is not positive definite; a covariance must be, beyond rounding");

  // W is the inverse of the covariance's factor, over the root of 2.
  Eigen::MatrixXd root = (deviations.cwiseInverse() / std::sqrt(2.0)).asDiagonal();
  factor.matrixL().solveInPlace(root);
  // Gershgorin's bound on the correlations' largest eigenvalue.
  const double widest = correlations.cwiseAbs().rowwise().sum().maxCoeff();
  double log_peak = 0;
  for (int k = 0; k < dimension; ++k) {
    noise.terms.push_back(1 / (2 * widest * matrix(k, k)));
    noise.sigmas.push_back(1 / (std::sqrt(2.0) * root.col(k).norm()));
    noise.marginal_sigmas.push_back(deviations[k]);
    log_peak -= kLogRootTwoPi + std::log(deviations[k] * lower(k, k));
  }
  noise.log_peaks.push_back(log_peak);
  for (const bool squared : {false, true}) {
    for (int k = 0; k < dimension; ++k) {
      for (int l = 0; l <= k; ++l)
        noise.terms.push_back(squared ? root.col(k).dot(root.col(l)) : root(k, l));
    }
  }
  // W (x - y) cancels by as much as the factor is ill-conditioned.
  constexpr double kRoundingsInWhitening = 16;
  noise.rounding = std::max(noise.rounding, kRoundingsInWhitening * dimension * DBL_EPSILON /
                                                lower.diagonal().minCoeff());
}

void check_size(CountFamily family, double size, const FieldName& name) {
  if (family == CountFamily::binomial && !is_count(size))
    refuse(name, " is ", in_full(size), "; trials must be a whole number, and not negative");
  if (size != 0 && !(size >= kLeastExposure && size <= kLargestExposure)) {
    refuse(name, " is ", size, "; an exposure must be between ", kLeastExposure, " and ",
           kLargestExposure, ", or 0 beside a count of 0");
  }
}

void add_count(double count, double size, NoiseTerms& noise) {
  const bool poisson = noise.family == CountFamily::poisson;
  const double rest = poisson ? -size : size - count;
  // A row of size 0 says nothing, and any finite terms will do for it.
  const CountLogs logs = count_logs(noise.family, count, size > 0 ? size : 1);
  noise.terms.insert(noise.terms.end(), {size, count, rest, 0, 0, 0, 0});
  CountLogs{count > 0 ? logs.a : 0, rest != 0 ? logs.b : 0}.store(
      &*(noise.terms.end() - CountRow::kWidth) + CountRow::kHighA);
  noise.centres.push_back(size > 0 ? position_of(noise.family, count / size) : 0);
  noise.sigmas.push_back(size > 0 ? 1 / (2 * std::sqrt(size)) : kLargestSigma);
  noise.log_peaks.push_back(log_poisson_peak(count) +
                            (poisson ? 0 : log_poisson_peak(rest) - log_poisson_peak(size)));
  // The two parts of a cost that matters are each some deviations times the count's root. The
  // logs themselves are only as good as long double is.
  constexpr double kRoundingsInParts = 32;
  const double events = poisson ? count : size;
  noise.rounding =
      std::max(noise.rounding, kRoundingsInParts * (DBL_EPSILON * std::sqrt(events) +
                                                    static_cast<double>(LDBL_EPSILON) * events));
}

NoiseTerms terms_of_counts(CountFamily family, const Matrix& given, const ObservedPoints& points) {
  const FieldName& name = points.noise_name;
  if (points.dimension != 1) {
    refuse(points.name, " has ", points.dimension, " columns; ",
           family == CountFamily::poisson ? "Poisson" : "binomial", " noise takes one, of counts");
  }
  if (given.columns() != 1 || (given.rows() != 1 && given.rows() != points.count)) {
    refuse(name, " is ", given.rows(), " x ", given.columns(),
           "; it needs one value, or a column with one for each of the ", points.count, " rows");
  }
  const bool by_row = given.rows() > 1;
  NoiseTerms noise{.kind = NoiseKind::counts,
                   .family = family,
                   .given_rows = given.rows(),
                   .sizes = host_values(points.values.backend(), given, name)};
  const auto size_name = [&](Index i) { return by_row ? name.at(i, 0) : name; };
  const std::vector<double> counts = points.values.to_host();
  noise.terms.reserve(counts.size() * CountRow::kWidth);
  for (Index i = 0; i < points.count; ++i) {
    const double size = noise.sizes[by_row ? i : 0];
    // Naming a field takes far longer than the checks.
    if (!is_count(size) &&
        !(family == CountFamily::poisson && size >= kLeastExposure && size <= kLargestExposure))
      check_size(family, size, size_name(i));
    if (!is_count(counts[i])) {
      refuse(points.name.at(i, 0), " is ", in_full(counts[i]),
             "; a count must be a whole number, and not negative");
    }
    if (counts[i] > size && (family == CountFamily::binomial || size == 0)) {
      refuse(points.name.at(i, 0), " is ", in_full(counts[i]), " and ", size_name(i), " is ",
             in_full(size),
             family == CountFamily::binomial ? "; there cannot be more successes than trials"
                                             : "; no rate gives a count without exposure");
    }
    add_count(counts[i], size, noise);
  }
  return noise;
}

}  // namespace

double log_poisson_peak(double count) {
  // From here, what Stirling's series leaves out is below 1e-15.
  constexpr double kFirstByStirling = 22;
  if (count >= kFirstByStirling) {
    const double inverse = 1 / (count * count);
    return -kLogRootTwoPi - std::log(count) / 2 -
           (1.0 / 12 - inverse * (1.0 / 360 - inverse * (1.0 / 1260 - inverse / 1680))) / count;
  }
  double product = 1;
  for (int k = 1; k < count; ++k) product *= count / k;
  return std::log(product) - count;
}

NoiseTerms terms_of(const Gaussian& noise, const ObservedPoints& points) {
  const FieldName& name = points.noise_name;
  const Matrix sigma = as_matrix(noise.sigma);
  const Index columns = sigma.columns();
  if ((sigma.rows() != 1 && sigma.rows() != points.count) ||
      (columns != 1 && columns != points.dimension)) {
    refuse(name, " is ", sigma.rows(), " x ", columns, "; it needs one value, one for each of the ",
           points.dimension, " coordinates, or one for each of the ", points.count, " rows");
  }
  const std::vector<double> values = host_values(points.values.backend(), sigma, name);
  NoiseTerms made{.given_rows = sigma.rows(), .log_peaks = std::vector<double>(sigma.rows())};
  for (Index i = 0; i < sigma.rows(); ++i) {
    for (int k = 0; k < points.dimension; ++k) {
      const double value = made.sigmas.emplace_back(values[i * columns + k % columns]);
      if (value != 0 && !(value >= kLeastSigma && value <= kLargestSigma)) {
        refuse(values.size() > 1 ? name.at(i, k % columns) : name, " is ", value,
               "; it must be positive, and between ", kLeastSigma, " and ", kLargestSigma,
               ", or 0 for an exact observation");
      }
      made.terms.push_back(value > 0 ? 1 / (2 * value * value) : kernels::kExactSharpness);
      if (value > 0) made.log_peaks[i] -= kLogRootTwoPi + std::log(value);
    }
  }
  return made;
}

NoiseTerms terms_of(const Covariance& noise, const ObservedPoints& points) {
  const FieldName& name = points.noise_name;
  const Index rows = noise.values.rows();
  const Index columns = noise.values.columns();
  const Index dimension = points.dimension;
  const bool is_square = rows == dimension && columns == dimension;
  if (!is_square && (columns != dimension * dimension || (rows != 1 && rows != points.count))) {
    refuse(name, " is ", rows, " x ", columns, "; it needs to be ", dimension, " x ", dimension,
           ", or to have ", dimension * dimension, " entries for each of the ", points.count,
           " rows");
  }
  const std::vector<double> values = host_values(points.values.backend(), noise.values, name);
  NoiseTerms made{.kind = NoiseKind::correlated, .given_rows = is_square ? 1 : rows};
  for (Index i = 0; i < made.given_rows; ++i) {
    const auto entry = [&](int k, int l) {
      return is_square ? name.at(k, l) : name.at(i, k * dimension + l);
    };
    const Eigen::Map<const Eigen::MatrixXd> transposed(&values[i * dimension * dimension],
                                                       dimension, dimension);
    add_covariance(transposed.transpose(), made.given_rows > 1 ? name.row(i) : name, entry, made);
  }
  return made;
}

NoiseTerms terms_of(const Poisson& noise, const ObservedPoints& points) {
  return terms_of_counts(CountFamily::poisson, as_matrix(noise.exposure), points);
}

NoiseTerms terms_of(const Binomial& noise, const ObservedPoints& points) {
  return terms_of_counts(CountFamily::binomial, as_matrix(noise.trials), points);
}

}  // namespace sower
