#include "formats/locate.h"

#include <dirent.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <system_error>
#include <vector>

#include "base/function_ref.h"
#include "base/text.h"
#include "formats/sniff.h"

namespace proa::core {
namespace {

using Path = std::filesystem::path;

constexpr std::string_view kAModel = "a Paddle or ONNX model";
constexpr std::string_view kLiteWeights = "param.nb";

bool Exists(const Path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

bool HasExtension(const Path& path, std::initializer_list<std::string_view> extensions) {
  return std::ranges::find(extensions, ExtensionOf(path)) != extensions.end();
}

Path FolderOf(const Path& file) { return file.has_parent_path() ? file.parent_path() : "."; }

/// Sorted, so that nothing depends on the file system's order.
std::vector<Path> FilesIn(const Path& folder) {
  // GCC's directory_iterator terminates the process if it runs out of memory.
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  if (!listing) Fail("{}: {}", folder.string(), std::generic_category().message(errno));
  std::vector<Path> files;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this listing.
  while (const dirent* entry = readdir(listing.get())) {
    std::error_code ignored;
    if (Path file = folder / entry->d_name; !std::filesystem::is_directory(file, ignored))
      files.push_back(std::move(file));
  }
  std::ranges::sort(files);
  return files;
}

Content ContentOf(const Path& file) { return Sniff(ReadModelFile(file, kSniffedBytes).text()); }

[[noreturn]] void RefuseFile(const Path& file) {
  const Content content = ContentOf(file);
  try {
    Refuse(content, kAModel);
  } catch (...) {
    RethrowWithContext(file.string());
  }
}

struct Candidate {
  Path path;
  Content content;
};

/// A program that is there in both of Paddle's formats counts once, in the newer one.
std::vector<Candidate> ModelsAmong(const std::vector<Path>& files) {
  std::vector<Candidate> models;
  for (const Path& file : files) {
    try {
      if (const Content content = ContentOf(file); IsModel(content)) {
        models.push_back({file, content});
      }
    } catch (const ModelError&) {
      continue;  // An unreadable file matters only if there is no model, and is reported then.
    }
  }
  const std::vector<Candidate> all = models;
  std::erase_if(models, [&](const Candidate& model) {
    return model.content == Content::kProgramDesc &&
           std::ranges::any_of(all, [&](const Candidate& other) {
             return other.content == Content::kPir && other.path.stem() == model.path.stem();
           });
  });
  return models;
}

/// Whether the name promises a model, so that its content explains why a folder has none.
bool IsNamedLikeModel(const Path& file) {
  return HasExtension(file, {".onnx", ".proa", ".pdmodel", ".nb", ".pdparams", ".tar"}) ||
         file.filename() == "__model__" || file.filename() == "inference.json" ||
         (HasExtension(file, {".json"}) && Exists(WeightsOf(file)));
}

Path TheOnly(const std::vector<Candidate>& models, const Path& folder) {
  if (models.size() == 1) return models[0].path;
  std::vector<std::string> names;
  for (const Candidate& model : models) names.push_back(model.path.filename().string());
  Fail("{}: the folder holds several models, so name one of them: {}", folder.string(),
       Join(names));
}

/// The model in `folder` that `belongs` accepts.
Path Choose(const Path& folder, FunctionRef<bool(const Path&)> belongs, std::string_view if_none) {
  std::vector<Path> files = FilesIn(folder);
  std::erase_if(files, [&](const Path& file) { return !belongs(file); });
  const std::vector<Candidate> models = ModelsAmong(files);
  if (!models.empty()) return TheOnly(models, folder);
  const auto suspect = std::ranges::find_if(files, IsNamedLikeModel);
  if (suspect != files.end()) RefuseFile(*suspect);
  Fail("{}", if_none);
}

Path ModelOfWeights(const Path& weights) {
  if (const auto pair = SolePairBeside(weights);
      pair && pair->weights.filename() == weights.filename()) {
    return pair->program;
  }
  const auto reads_them = [&](const Path& file) {
    return !HasExtension(file, {".onnx"}) && WeightsOf(file).filename() == weights.filename();
  };
  return Choose(FolderOf(weights), reads_them,
                Format("{}: these Paddle weights have no program (.json or .pdmodel) of the same "
                       "name beside them",
                       weights.string()));
}

/// Settings belong to the model of their name if there is one, else to the folder's only model.
Path ModelOfSettings(const Path& settings) {
  const Path folder = FolderOf(settings);
  const auto is_namesake = [&](const Path& file) { return file.stem() == settings.stem(); };
  const bool has_namesake =
      std::ranges::any_of(ModelsAmong(FilesIn(folder)), is_namesake, &Candidate::path);
  return Choose(
      folder, [&](const Path& file) { return !has_namesake || is_namesake(file); },
      Format("{}: there is no Paddle or ONNX model beside this file", settings.string()));
}

}  // namespace

Path LocateModel(const Path& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) {
    return Choose(
        path, [](const Path&) { return true; },
        Format("{}: the folder holds no model (.json, .pdmodel, __model__, .nb, .onnx or .proa)",
               path.string()));
  }
  const Content content = ContentOf(path);
  if (IsModel(content)) return path;
  if (HasExtension(path, {".yml", ".yaml"})) return ModelOfSettings(path);
  if (path.native().ends_with(".pdiparams.info")) {
    return ModelOfWeights(Path(path).replace_extension());
  }
  if (const Path program = path.parent_path() / "__model__.nb";
      path.filename() == kLiteWeights && Exists(program)) {
    return program;
  }
  Path fluid = FolderOf(path) / "__model__";
  if (content == Content::kPaddleWeights && !HasExtension(path, {".pdiparams", ".nb"}) &&
      Exists(fluid))
    return fluid;
  if (HasExtension(path, {".pdiparams"}) ||
      (content == Content::kPaddleWeights && !path.has_extension())) {
    return ModelOfWeights(path);
  }
  RefuseFile(path);
}

Path WeightsOf(const Path& program) {
  if (HasExtension(program, {".nb"})) return program.parent_path() / kLiteWeights;
  // Paddle 1.x leaves the name to the exporter.
  if (program.filename() == "__model__" || program.filename() == "model") {
    for (const std::string_view name : {"__params__", "params", "weights"}) {
      if (Path weights = program.parent_path() / name; Exists(weights)) return weights;
    }
  }
  const Path usual = Path(program).replace_extension(".pdiparams");
  const Path capitals = Path(program).replace_extension(".PDIPARAMS");
  return !Exists(usual) && Exists(capitals) ? capitals : usual;
}

std::optional<PaddleFiles> SolePairBeside(const Path& file) {
  std::vector<Path> files = FilesIn(FolderOf(file));
  const std::vector<Candidate> models = ModelsAmong(files);
  std::erase_if(files, [](const Path& other) { return !HasExtension(other, {".pdiparams"}); });
  if (files.size() != 1 || models.size() != 1 ||
      (models[0].content != Content::kPir && models[0].content != Content::kProgramDesc)) {
    return std::nullopt;
  }
  return PaddleFiles{models[0].path, files[0]};
}

bool HasSibling(const Path& path, std::string_view name) {
  return std::ranges::any_of(FilesIn(FolderOf(path)),
                             [&](const Path& file) { return file.filename().native() == name; });
}

// A symbolic link may lead out of the folder only to where the model's own file really is, which is
// how a download cache keeps a model's files in its store of blobs.
Path FileOfModel(const Path& model, std::string_view name) {
  const Path relative(name);
  Require(relative.is_relative() && !relative.empty() && name.find('\0') == name.npos &&
              std::ranges::count(relative, Path("..")) == 0,
          "it must be a path within the model's folder");
  const Path folder = std::filesystem::canonical(FolderOf(model));
  Path file = std::filesystem::canonical(folder / relative);
  Require(std::ranges::mismatch(folder, file).in1 == folder.end() ||
              file.parent_path() == std::filesystem::canonical(model).parent_path(),
          "a symbolic link leads out of the model's folder");
  return file;
}

Bytes ReadModelFile(const Path& path, size_t limit) {
  try {
    return ReadFile(path, limit);
  } catch (const std::system_error& error) {
    throw ModelError(error.what());
  }
}

}  // namespace proa::core
