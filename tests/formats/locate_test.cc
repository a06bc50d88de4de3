#include <filesystem>
#include <fstream>

#include "support/samples.h"
#include "support/temporary_folder.h"

namespace proa::core::samples {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

constexpr std::string_view kLfsPointer = "version https://git-lfs.github.com/spec/v1\nsize 9\n";

class Locate : public InTemporaryFolder {
 protected:
  void Write(const fs::path& name, std::string_view contents) const {
    fs::create_directories((folder_ / name).parent_path());
    std::ofstream(folder_ / name, std::ios::binary) << contents;
  }

  std::string FormatOf(const fs::path& name) const { return ReadModel(folder_ / name).info.format; }
  auto Reading(const fs::path& name) const {
    return [path = folder_ / name] { ReadModel(path); };
  }
};

TEST_F(Locate, TakesTheFolderOrAnyFileOfAModel) {
  Write("inference.json", Pir());
  Write("inference.pdiparams", Weights());
  Write("inference.pdiparams.info", "\x80\x02}q");
  Write("inference.yml", "Global:\n");
  Write("deploy.yaml", "Deploy:\n");
  EXPECT_EQ(FormatOf(""), "pir");
  for (const auto& file : fs::directory_iterator(folder_)) EXPECT_EQ(FormatOf(file), "pir") << file;
}

TEST_F(Locate, TakesAPathWithNoFolder) {
  Write("m.pdmodel", ProgramDesc());
  Write("m.pdiparams", Weights());
  const fs::path before = fs::current_path();
  fs::current_path(folder_);
  EXPECT_NO_THROW(ReadModel("m.pdmodel"));
  EXPECT_NO_THROW(ReadModel("m.pdiparams"));
  fs::current_path(before);
}

TEST_F(Locate, TellsTheFormatFromTheContent) {
  Write("a/model.pdmodel", Onnx());
  Write("b/net.bin", Pir());
  Write("b/net.pdiparams", Weights());
  EXPECT_EQ(FormatOf("a"), "onnx");
  EXPECT_EQ(FormatOf("b"), "pir");
}

TEST_F(Locate, PassesOverUnrelatedFiles) {
  Write("model.onnx", Onnx());
  Write("config.json", R"({"model_type": "bert"})");
  Write("dictionary.txt", "\na\nb\n");
  Write("input_0.pb", "\x08\x01\x08\x03\x10\x01");
  Write("empty", "");
  Write("older/model.onnx", Onnx());
  fs::create_symlink("nowhere", folder_ / "dangling");
  EXPECT_EQ(FormatOf(""), "onnx");
}

TEST_F(Locate, CountsBothFormsOfAProgramAsOneModel) {
  Write("inference.json", Pir());
  Write("inference.pdmodel", ProgramDesc());
  Write("inference.pdiparams", Weights());
  EXPECT_EQ(FormatOf(""), "pir");
  EXPECT_EQ(FormatOf("inference.pdmodel"), "paddle");
}

TEST_F(Locate, ListsSeveralModelsAndTakesAFileOfOne) {
  Write("cls.onnx", Onnx());
  Write("det.pdmodel", ProgramDesc());
  Write("det.pdiparams", Weights());
  Write("rec.json", Pir());
  Write("rec.pdiparams", Weights());
  Write("rec.yml", "Global:\n");
  EXPECT_THAT(Reading(""), Refused<ModelError>("several", "cls.onnx, det.pdmodel, rec.json"));
  EXPECT_EQ(FormatOf("det.pdiparams"), "paddle");
  EXPECT_EQ(FormatOf("rec.yml"), "pir");
}

TEST_F(Locate, LooksForSiblingsBesideALinkAndNotItsTarget) {
  Write("blobs/1f", Pir());
  Write("blobs/2e", Weights());
  fs::create_directory(folder_ / "snapshot");
  fs::create_symlink("../blobs/1f", folder_ / "snapshot/inference.json");
  fs::create_symlink("../blobs/2e", folder_ / "snapshot/inference.pdiparams");
  for (const char* path : {"snapshot", "snapshot/inference.json", "snapshot/inference.pdiparams"}) {
    EXPECT_EQ(FormatOf(path), "pir") << path;
  }
}

TEST_F(Locate, FindsCombinedWeightsOfPaddle1) {
  Write("__model__", ProgramDesc());
  Write("__params__", Weights());
  EXPECT_EQ(FormatOf(""), "paddle");
  EXPECT_EQ(FormatOf("__params__"), "paddle");
}

TEST_F(Locate, FindsAFilePerVariable) {
  Write("__model__", ProgramDesc());
  Write("w", Weights());
  EXPECT_EQ(FormatOf(""), "paddle");
  EXPECT_EQ(FormatOf("w"), "paddle");
}

TEST_F(Locate, PairsTheOnlyProgramWithTheOnlyWeights) {
  Write("inference (1).json", Pir());
  Write("weights.pdiparams", Weights());
  for (const char* name : {"", "inference (1).json", "weights.pdiparams"})
    EXPECT_EQ(FormatOf(name), "pir");
  Write("other.pdiparams", Weights());
  EXPECT_THAT(Reading(""), Refused<ModelError>("weights are missing"));
}

TEST_F(Locate, TakesExtensionsInCapitals) {
  for (const std::string stem : {"A", "B"}) {
    Write(stem + ".PDMODEL", ProgramDesc());
    Write(stem + ".PDIPARAMS", Weights());
  }
  Write("B.YML", "Global:");
  for (const char* name : {"A.PDMODEL", "A.PDIPARAMS", "B.YML"})
    EXPECT_EQ(FormatOf(name), "paddle");
}

TEST_F(Locate, NamesWhatIsMissing) {
  EXPECT_THAT(Reading(""), Refused<ModelError>(folder_.string(), "no model"));
  EXPECT_THAT(Reading("absent.onnx"), Refused<ModelError>("absent.onnx", "No such file"));
  Write("a/m.json", Pir());
  EXPECT_THAT(Reading("a"), Refused<ModelError>("m.pdiparams", "weights are missing"));
  Write("b/m.pdiparams", Weights());
  Write("b/other.onnx", Onnx());
  EXPECT_THAT(Reading("b/m.pdiparams"), Refused<ModelError>("m.pdiparams", "no program"));
  fs::create_directory(folder_ / "c");
  fs::create_symlink("nowhere", folder_ / "c/m.onnx");
  EXPECT_THAT(Reading("c"), Refused<ModelError>("m.onnx", "No such file"));
}

TEST_F(Locate, SaysWhatAForeignFileIs) {
  const struct {
    std::string name;
    std::string contents;
    std::string cause;
  } cases[] = {
      {"a/model.onnx", std::string(kLfsPointer), "Git LFS"},
      {"b/inference.json", "\n<!DOCTYPE html><title>404</title>", "HTML"},
      {"c/best.pdparams", "\x80\x04\x95", "training state"},
      {"d/model.pdmodel", "", "empty"},
      {"e/model.onnx", "PK\x03\x04", "archive"},
      {"f/model.onnx", "\x89PNG\r\n", "no known format"},
      {"g/inference.json", "\xff\xfe{\0"s, "UTF-16"},
      {"h/ocr_infer.tar", std::string(257, 'x') + "ustar", "unpack it"},
  };
  for (const auto& [name, contents, cause] : cases) {
    Write(name, contents);
    EXPECT_THAT(Reading(name), Refused<ModelError>(name, cause));
    EXPECT_THAT(Reading(fs::path(name).parent_path()), Refused<ModelError>(name, cause));
  }
}

TEST_F(Locate, NeverTakesANeighbourForAForeignFile) {
  Write("good.onnx", Onnx());
  Write("bad.onnx", kLfsPointer);
  Write("config.json", "{}");
  EXPECT_THAT(Reading("bad.onnx"), Refused<ModelError>("bad.onnx", "Git LFS"));
  EXPECT_THAT(Reading("config.json"), Refused<ModelError>("config.json", "JSON"));
}

TEST_F(Locate, BlamesTheWeightsFileForItsFaults) {
  Write("m.json", Pir());
  const std::pair<std::string, std::string> cases[] = {
      {std::string(kLfsPointer), "Git LFS"},
      {"\x80\x04\x95", "training state"},
      {"", "empty"},
      {Weights({3}, 2), "cut short"},
  };
  for (const auto& [contents, cause] : cases) {
    Write("m.pdiparams", contents);
    EXPECT_THAT(Reading(""), Refused<ModelError>("m.pdiparams: ", cause));
    EXPECT_THAT(Reading("m.pdiparams"), Refused<ModelError>("m.pdiparams: ", cause));
  }
}

}  // namespace
}  // namespace proa::core::samples
