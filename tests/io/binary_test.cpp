#include "host/io/files.hpp"
#include "host/io/image.hpp"
#include "host/io/npy.hpp"
#include "tests/support/dense.hpp"
#include "tests/support/fixtures.hpp"
#include "tests/support/scratch.hpp"

#include <zlib.h>

namespace sower::tests {
namespace {

using namespace std::string_literals;

std::string npy(const std::string& type, const std::string& shape, const std::string& data,
                char version = 1, const std::string& by_columns = "False") {
  const std::string header =
      "{'descr': " + type + ", 'fortran_order': " + by_columns + ", 'shape': " + shape + ", }\n";
  return "\x93NUMPY"s + version + '\0' + static_cast<char>(header.size()) +
         std::string(version == 1 ? 1 : 3, '\0') + header + data;
}

template <class Stored>
void expect_type(const std::string& type, std::vector<Stored> values) {
  for (const char order : {'<', '>'}) {
    std::string data(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Stored));
    for (auto at = data.begin(); order == '>' && at != data.end(); at += sizeof(Stored))
      std::reverse(at, at + sizeof(Stored));
    EXPECT_EQ(rows_of(io::read_npy(npy("'"s + order + type + "'", "(1, 2)", data), "a")),
              (Table{{static_cast<double>(values[0]), static_cast<double>(values[1])}}))
        << order << type;
  }
}

TEST(Npy, EveryTypeInEitherByteOrder) {
  expect_type<double>("f8", {0.1, -1e300});
  expect_type<float>("f4", {0.1F, -3});
  expect_type<long double>("f" + std::to_string(sizeof(long double)), {0.5L, -3});
  expect_type<std::int64_t>("i8", {-5, std::int64_t{1} << 40});
  expect_type<std::int32_t>("i4", {-5, 70000});
  expect_type<std::int16_t>("i2", {-5, 300});
  expect_type<std::int8_t>("i1", {-5, 100});
  expect_type<std::uint64_t>("u8", {5, std::uint64_t{1} << 63});
  expect_type<std::uint32_t>("u4", {5, 4000000000});
  expect_type<std::uint16_t>("u2", {5, 60000});
  expect_type<std::uint8_t>("u1", {5, 200});
  expect_type<std::uint8_t>("b1", {0, 1});
  EXPECT_EQ(rows_of(io::read_npy(npy("'>f2'", "(4,)", "\x3C\x00\xC1\x00\x00\x01\x7C\x00"s), "a")),
            (Table{{1}, {-2.5}, {0x1p-24}, {HUGE_VAL}}));
}

TEST(Npy, EveryVersionAndOrder) {
  for (const char version : {'\1', '\2', '\3'}) {
    EXPECT_EQ(rows_of(io::read_npy(npy("'|u1'", "(2L, 3L)", "\1\2\3\4\5\6", version), "a")),
              (Table{{1, 2, 3}, {4, 5, 6}}));
    EXPECT_EQ(rows_of(io::read_npy(npy("'|u1'", "(2, 3)", "\1\2\3\4\5\6", version, "True"), "a")),
              (Table{{1, 3, 5}, {2, 4, 6}}));
  }
}

TEST(Npy, WritesNumPysHeader) {
  const std::string bytes = io::write_npy(std::vector{1.0, 2.0}, std::vector<std::size_t>{2});
  EXPECT_THAT(bytes,
              testing::StartsWith(
                  "\x93NUMPY\1\0v\0{'descr': '<f8', 'fortran_order': False, 'shape': (2,), } "s));
  EXPECT_EQ(rows_of(io::read_npy(bytes, "a")), (Table{{1}, {2}}));
}

TEST(Npy, Refusals) {
  const auto reading = [](const std::string& bytes) {
    return [bytes] { io::read_npy(bytes, "a.npy"); };
  };
  EXPECT_THAT(reading(npy("'<f8'", "(4611686018427387904, 4)", "")),
              is_refused_with("a.npy is cut short"));
  EXPECT_THAT(reading(npy("'|u1'", "(1,)", "ab")), is_refused_with("holds more"));
  EXPECT_THAT(reading(npy("'|u1'", "(0, 3)", "")), is_refused_with("no points"));
  EXPECT_THAT(reading(npy("'|u1'", "(-1,)", "a")), is_refused_with("damaged"));
  EXPECT_THAT(reading(npy("'|u1'", "(1, 1, 1)", "a")),
              is_refused_with("shape (1, 1, 1)", "reshape"));
  EXPECT_THAT(reading(npy("'|O'", "(1,)", "a")), is_refused_with("not real numbers"));
  EXPECT_THAT(reading(npy("'<c8'", "(1,)", "abcdefgh")), is_refused_with("not real numbers"));
  EXPECT_THAT(reading(npy("[('x', '<f8')]", "(1,)", "a")), is_refused_with("named fields"));
  EXPECT_THAT(reading(npy("'|u1'", "(1,)", "a", 4)), is_refused_with("version 4"));
}

io::Image picture(const std::string& name) {
  const std::string bytes = bytes_of(data_file("images/" + name));
  return name.ends_with(".png") ? io::read_png(bytes, name) : io::read_jpeg(bytes, name);
}

std::vector<int> channel_of(const io::Image& image, std::size_t channel, int unit = 257) {
  std::vector<int> levels;
  for (std::size_t k = channel; k < image.samples.size(); k += 4)
    levels.push_back(image.samples[k] / unit);
  return levels;
}

TEST(Pictures, EveryKindOfPng) {
  using Levels = std::vector<int>;
  for (const char* name : {"rgb.png", "palette.png", "interlaced.png"}) {
    EXPECT_EQ(channel_of(picture(name), 0), (Levels{255, 0, 0, 0, 51, 255})) << name;
    EXPECT_EQ(channel_of(picture(name), 2), (Levels{0, 0, 255, 0, 153, 255})) << name;
  }
  EXPECT_TRUE(picture("rgb.png").is_opaque());
  EXPECT_EQ(channel_of(picture("palette.png"), 3), (Levels{255, 255, 255, 0, 102, 255}));
  EXPECT_EQ(channel_of(picture("grey16.png"), 1, 1), (Levels{0, 1, 258, 32768, 65534, 65535}));
  EXPECT_EQ(channel_of(picture("grey1.png"), 1), (Levels{0, 255, 255, 255, 0, 0}));
  EXPECT_EQ(channel_of(picture("grey_alpha.png"), 2), (Levels{0, 51, 102, 153, 204, 255}));
  EXPECT_EQ(channel_of(picture("grey_alpha.png"), 3), (Levels{255, 255, 0, 51, 255, 255}));
  for (const char* name : {"rgb.png", "palette.png", "grey16.png"}) {
    EXPECT_EQ(io::read_png(io::write_png(picture(name)), name).samples, picture(name).samples);
  }
}

TEST(Pictures, JpegsAreTurnedUpright) {
  // Each stores a white square in the top left of 24 x 16 pixels.
  for (const auto& [name, width, x, y] : {std::tuple{"orientation1.jpg", 24U, 0U, 0U},
                                          {"orientation3.jpg", 24, 16, 8},
                                          {"orientation6.jpg", 16, 8, 0},
                                          {"orientation8.jpg", 16, 0, 16},
                                          {"grey_progressive.jpg", 24, 0, 0}}) {
    const io::Image image = picture(name);
    ASSERT_EQ(image.width, width) << name;
    for (std::size_t pixel = 0; pixel < image.pixels(); ++pixel) {
      const bool white = pixel % width - x < 8 && pixel / width - y < 8;
      ASSERT_NEAR(image.level(pixel, 1), white ? 1 : 0, 0.02) << name << " pixel " << pixel;
    }
  }
}

TEST(Pictures, Refusals) {
  EXPECT_THAT([] { picture("claims_too_much.png"); }, is_refused_with("claims 16000 x 16000"));
  EXPECT_THAT([] { picture("too_large.png"); }, is_refused_with("the limit is 268435456"));
  const std::string png = bytes_of(data_file("images/rgb.png"));
  const std::string jpeg = bytes_of(data_file("images/orientation1.jpg"));
  for (const std::size_t lost : {5, 20, 50}) {
    EXPECT_THAT([&] { io::read_png(png.substr(0, png.size() - lost), "a"); },
                is_refused_with("cut short"));
    EXPECT_THAT([&] { io::read_jpeg(jpeg.substr(0, jpeg.size() - lost), "a"); },
                is_refused_with("cannot be read"));
  }
}

TEST(Files, GzipIsUnpackedAndMustBeWhole) {
  const Scratch scratch;
  const std::string content(3000000, '7');
  gzFile packed = gzopen(scratch.path("a.gz").c_str(), "wb");
  gzputs(packed, content.c_str());
  gzclose(packed);
  EXPECT_EQ(io::read_file(scratch.path("a.gz")), content);
  scratch.write("b.gz", scratch.read("a.gz").substr(0, 500));
  EXPECT_THAT([&] { io::read_file(scratch.path("b.gz")); }, is_refused_with("b.gz", "cut short"));
}

TEST(Files, Refusals) {
  const Scratch scratch;
  EXPECT_THAT([&] { io::read_file(scratch.path("none")); }, is_refused_with("No such file"));
  EXPECT_THAT([&] { io::read_file(scratch.path()); }, is_refused_with("Is a directory"));
  EXPECT_THAT([] { io::format_of("PK\x03\x04", "a.xlsx"); },
              is_refused_with("a.xlsx", "save it as CSV"));
}

}  // namespace
}  // namespace sower::tests
