#include "host/io/table.hpp"

#include "host/io/csv_writer.hpp"
#include "tests/support/fixtures.hpp"

namespace sower::tests {
namespace {

using Rows = std::vector<std::vector<double>>;
using testing::ElementsAre;
using namespace std::string_literals;

Rows numbers_of(const std::string& content, const io::TableHints& hints = {}) {
  const io::Table table(content, "t.csv", hints);
  Rows rows(table.rows());
  for (std::size_t row = 0; row < table.rows(); ++row) {
    for (std::size_t k = table.has_row_names() ? 1 : 0; k < table.width(); ++k) {
      if (table.is_numeric(k)) rows[row].push_back(table.number(row, k));
    }
  }
  return rows;
}

auto reading(const std::string& content) {
  return [content] { numbers_of(content); };
}

std::string utf16(std::string_view ascii, bool little_endian) {
  std::string bytes;
  for (const char c : ascii) bytes += little_endian ? std::string{c, '\0'} : std::string{'\0', c};
  return bytes;
}

TEST(Tables, AnyCutIntoPiecesGivesTheSameRows) {
  std::string content = "x,y,note\n";
  Rows expected;
  for (int row = 0; row < 60; ++row) {
    expected.push_back({row + 0.5, -2.0 * row});
    content += std::to_string(row) + ".5," + std::to_string(-2 * row);
    // The lines within this quoted cell look like rows.
    content += row % 7 == 3 ? ",\"see\n7.5,8,a\n9.5,10,b\n\"" : ",fine";
    content += row % 5 == 0 ? "\r\n" : row % 11 == 0 ? "\r" : "\n";
    if (row % 13 == 12) content += "\n# a comment\n";
  }
  for (std::size_t bytes = 0; bytes < 200; ++bytes) {
    const io::TableHints hints{.threads = 3, .piece_bytes = bytes};
    ASSERT_EQ(numbers_of(content + "\nFrom our own records\n", hints), expected) << bytes;
    ASSERT_EQ(numbers_of("1,2\n3,4\r\n\n5, 6\n7,8\r9,1e1", hints),
              (Rows{{1, 2}, {3, 4}, {5, 6}, {7, 8}, {9, 10}}));
    ASSERT_THAT([&] { numbers_of(content + "1.5,2\n3.5,4,c\n5.5\n", hints); },
                is_refused_with("data row 61", "2 cells"));
  }
}

TEST(Tables, TwoSignsMakeNoNumber) {
  for (const std::string cell : {"--3", "--0", "-+3"}) {
    EXPECT_THAT(reading("x,y\n1,2\n" + cell + ",4\n5,6\n"), is_refused_with("line 3", cell));
  }
}

TEST(Tables, EveryFormGivesTheSameNumbers) {
  for (const std::string& content : {
           "0.5,-2\n1250.25,4\n"s,
           "x,y\r\n0.5,-2\r\n1250.25,4"s,
           "x,y\r0.5,-2\r1250.25,4\r"s,
           "\xEF\xBB\xBF"
           "0.5,-2\n1250.25,4\n"s,
           "x;y\n0,5;-2\n1.250,25;4\n"s,
           "x\ty\n0,5\t\u22122\n1\u00A0250,25\t+4\n"s,
           "x|y\n.5|-2.\n1.25025e3|4E0\n"s,
           "  5.0D-01   -2\n\t1250.25 4  \n"s,
           "0,5 -2\n1250,25 4\n"s,
           "\"x\",\"y\"\n\"0.5\", \"-2\"\n\"1,250.25\",\"4\"\n"s,
           "x,y\n\"0,5\",-2\n\"1250,25\",4\n"s,
           "sep=;\nx;y\n0.5;-2\n1250.25;4\n"s,
           "x,y,\n0.5,-2,\n1250.25,4,\n"s,
           "x,y\n0.5,-2,\n1250.25,4,\n"s,
           "\n\nx,y\n\n0.5,-2\n,\n1250.25,4\n\n\n"s,
           "Survey of 2024,,\nExported:,12,\n,,\nname,x,y\na,0.5,-2\nb,1250.25,4\n"s,
           "My points\n0.5,-2\n1250.25,4\n\nSource: a survey\n"s,
           "# made by a script\n# x y\n0.5 -2\n# a remark here\n1250.25 4\n"s,
           "\"\",\"x\",\"y\"\n\"1\",0.5,-2\n\"2\",1250.25,4\n"s,
           "\"x\" \"y\"\n\"1\" 0.5 -2\n\"2\" 1250.25 4\n"s,
           ",0,1\n0,0.5,-2\n1,1250.25,4\n"s,
           "rownames,x,y\n7,0.5,-2\n9,1250.25,4\n"s,
           "name,x,y\n\"Oslo, \"\"old\"\"\ntown\",0.5,-2\n#2 pump,1250.25,4\n"s,
           "name,x,y\n\"5 inch,0.5,-2\n\"7 inch,1250.25,4\n"s,
           "code,x,y\nNA,0.5,-2\nZ\xFCrich,1250.25,4\n"s,
           "New York,0.5,-2\nRome,1250.25,4\n"s,
           "\xFF\xFE" + utf16("x\ty\r\n0.5\t-2\r\n1250.25\t4\r\n", true),
           "\xFE\xFF" + utf16("0.5,-2\n1250.25,4\n", false),
       }) {
    EXPECT_EQ(numbers_of(content), (Rows{{0.5, -2}, {1250.25, 4}})) << content;
  }
}

TEST(Tables, OneColumn) {
  for (const char* content : {"0.5\n3\n0.05\n", "w\n0,5\n3\n0,05\n", "0,5\n3\n0,05\n",
                              "A title\n\"\"\nw\n0.5\n3\n0.05\n", "A title\nw\n0.5\n3\n0.05\n"}) {
    EXPECT_EQ(numbers_of(content), (Rows{{0.5}, {3}, {0.05}})) << content;
  }
  EXPECT_EQ(numbers_of("0,0\n1,1\n"), (Rows{{0, 0}, {1, 1}}));
  EXPECT_EQ(numbers_of("0,5\n1,25\n", {.decimal_mark = ','}), (Rows{{0.5}, {1.25}}));
  EXPECT_EQ(numbers_of("100 200\n300 400\n"), (Rows{{100, 200}, {300, 400}}));
}

TEST(Tables, NamesAreDecodedAndUnquoted) {
  EXPECT_THAT(io::Table("L\xE4nge;\"a \"\"b\"\"\"\n1;2\n", "t").names(),
              ElementsAre("Länge", "a \"b\""));
  EXPECT_THAT(io::Table("# x y\n1 2\n", "t").names(), ElementsAre("x", "y"));
  EXPECT_THAT(io::Table("1 2\n", "t").names(), ElementsAre());
}

TEST(Tables, OtherEncodingsAreRefusedWithTheCause) {
  for (const bool little_endian : {true, false}) {
    for (const char* content : {"1,2\n3,4\n", "L\xE4nge\n1\n"}) {
      EXPECT_THAT(reading(utf16(content, little_endian)),
                  is_refused_with("line 1", "UTF-16 without its byte-order mark"));
    }
  }
  EXPECT_THAT(reading("\xFF\xFE\0\0"s + utf16(utf16("1,2\n", true), true)),
              is_refused_with("UTF-32"));
  EXPECT_THAT(reading("\xFF\xFE" + utf16("1,2\n3,4", true) + "5"),
              is_refused_with("line 2 is not in UTF-16"));
  EXPECT_THAT(reading("\xEF\xBB\xBFx,name\n1,Z\xFCrich\n"),
              is_refused_with("line 2 is not in UTF-8", "byte-order mark"));
  EXPECT_THAT(reading("x,name\n1,a\n2,\x81\n"), is_refused_with("line 3 is not in Windows-1252"));
  for (const char* content : {"x,label\r\n1,a\r\n2,a\x1A", "x,label\r\n1,a\r\n\x1A"})
    EXPECT_THAT(reading(content), is_refused_with("line 3", "end-of-file mark"));
}

TEST(Tables, EvidenceLateInTheFileSettlesTheDecimalMark) {
  std::string content = "x;y\n";
  for (int row = 0; row < 300; ++row) content += "1.250;7\n";
  EXPECT_EQ(numbers_of(content + "2,5;7\n").front(), (std::vector<double>{1250, 7}));
  EXPECT_EQ(numbers_of(content + "2.5;7\n").front(), (std::vector<double>{1.25, 7}));
}

TEST(Tables, WhatCouldBeReadInTwoWaysIsRefusedUntilTheUserSays) {
  const std::string thousands = "x\ty\n1,250\t2\n3,500\t4\n";
  EXPECT_THAT(reading(thousands), is_refused_with("t.csv line 2", "'1,250'", "--decimal"));
  EXPECT_EQ(numbers_of(thousands, {.decimal_mark = '.'})[0][0], 1250);
  EXPECT_EQ(numbers_of(thousands, {.decimal_mark = ','})[0][0], 1.25);
  EXPECT_THAT(reading("x;y\n950;1\n1.250;2\n"), is_refused_with("line 3", "--decimal"));
  EXPECT_THAT(reading("1,2\n3\n4,5\n"), is_refused_with("line 2", "--decimal comma"));

  std::string numbered = "0,1\n";
  for (int row = 0; row < 6; ++row) numbered += "0.5,0.25\n";
  EXPECT_THAT(reading(numbered), is_refused_with("line 1", "--header yes"));
  EXPECT_EQ(numbers_of(numbered, {.header = true}).size(), 6U);
  EXPECT_EQ(numbers_of(numbered, {.header = false}).size(), 7U);
}

TEST(Tables, AFaultyRowIsNamedAndNeverPassedOver) {
  EXPECT_THAT(reading("x,y\n1,2\n3,four\n5,6\n"),
              is_refused_with("line 3", "column 'y'", "'four'"));
  EXPECT_THAT(reading("1.O,2\n3,4\n5,6\n"), is_refused_with("line 1", "'1.O'"));
  EXPECT_THAT(reading("1.2.3\n4\n5\n"), is_refused_with("line 1", "'1.2.3'"));
  EXPECT_THAT(reading("x\n#DIV/0!\n4\n5\n"), is_refused_with("line 2", "#DIV/0!"));
  EXPECT_THAT(reading("x,y\nm,m\n1,2\n3,4\n"), is_refused_with("line 2", "'m'"));
  EXPECT_THAT(reading("x,y\n1.5,2\n3.5\n4.5,5\n"), is_refused_with("line 3", "1 cell"));
  EXPECT_THAT(reading("1.5\n2.5,3\n4.5,5\n"), is_refused_with("line 1", "1 cell"));
  EXPECT_THAT(reading("x,y\n1,2\n3,4\n5,6,7\n"), is_refused_with("line 4", "3 cells"));
  EXPECT_THAT(reading("x;y\n1,5;2\n2,5;3\n3.5;4\n"), is_refused_with("line 4", "decimal mark"));
  EXPECT_THAT(reading("n,x\na,1\nTotal,1\n"), is_refused_with("line 3", "sum"));
  EXPECT_THAT(reading(" \n\n"), is_refused_with("empty"));
  EXPECT_THAT(reading("x,y\n"), is_refused_with("no rows"));
  EXPECT_THAT(reading("1,2\n3\0,4\n1,2\n"s), is_refused_with("not a table"));
}

TEST(Tables, MissingValuesAreNotNumbersAndNotHeaders) {
  for (const char* mark : {"", "NA", "nan", "null", "#N/A"}) {
    const Rows rows = numbers_of(mark + ",2.5\n3,4\n5,6\n"s);
    ASSERT_EQ(rows.size(), 3U) << mark;
    EXPECT_TRUE(std::isnan(rows[0][0])) << mark;
  }
  EXPECT_EQ(numbers_of("0,inf\nInf,0\n"), (Rows{{0, HUGE_VAL}, {HUGE_VAL, 0}}));
}

TEST(CsvWriter, TextStaysText) {
  io::CsvWriter csv;
  for (const char* cell : {"=1+1", "@x", "-inf", "-2.5", "007", "a,\"b\""}) csv.add_text(cell);
  csv.add_number(0.1);
  csv.end_row();
  EXPECT_EQ(std::move(csv).finish(), "'=1+1,'@x,'-inf,-2.5,007,\"a,\"\"b\"\"\",0.1\n");
  io::CsvWriter accented;
  accented.add_text("Zürich");
  EXPECT_EQ(std::move(accented).finish(), "\xEF\xBB\xBFZürich");
}

}  // namespace
}  // namespace sower::tests
