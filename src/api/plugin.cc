// Adapts a shared library's table of C functions to RegisterKernel and RegisterOperator.

#include "proa/plugin.h"

#include <algorithm>
#include <deque>

#include "base/check.h"
#include "base/library.h"
#include "proa/kernel.h"
#include "tensor/dtype_names.h"

namespace proa {

using core::Require;

namespace {

static_assert(PROA_PLUGIN_MAX_RANK == kMaxRank);

template <class T>
const T* ItemOf(const ProaAttributes* self, const char* name, size_t index) {
  const auto& attributes = *static_cast<const Attributes*>(self->host);
  const auto found = attributes.find(name);
  const auto* list =
      found != attributes.end() ? std::get_if<std::vector<T>>(&found->second.content()) : nullptr;
  return list != nullptr && index < list->size() ? &(*list)[index] : nullptr;
}

ProaAttributes TableFor(const Attributes& attributes) {
  return {[](const ProaAttributes* self, const char* name, size_t index, double fallback) {
            if (const auto* integer = ItemOf<int64_t>(self, name, index))
              return static_cast<double>(*integer);
            const auto* number = ItemOf<double>(self, name, index);
            return number != nullptr ? *number : fallback;
          },
          [](const ProaAttributes* self, const char* name, const char* fallback) {
            const auto* text = ItemOf<std::string>(self, name, 0);
            return text != nullptr ? text->c_str() : fallback;
          },
          &attributes};
}

/// Operands' types, with the text that they point to.
class Types {
 public:
  explicit Types(const std::vector<TensorInfo>& infos) {
    for (const TensorInfo& info : infos) {
      ProaType& type = types_.emplace_back(ProaType{Keep(NameOf(info.dtype)), 0, {}});
      for (const Size& size : info.shape) {
        type.shape[type.rank++] = std::visit([&](const auto& value) { return Keep(value); }, size);
      }
    }
  }

  const ProaType* data() const { return types_.data(); }

 private:
  const char* Keep(const auto& value) {
    return texts_.emplace_back(core::Format("{}", value)).c_str();
  }

  std::deque<std::string> texts_;
  std::vector<ProaType> types_;
};

std::string TextOf(const char* text, std::string_view what) {
  Require<InputError>(text != nullptr, "{} is null", what);
  return text;
}

TensorInfo InfoOf(const ProaType& type) {
  Require(type.rank <= kMaxRank, "a result has rank {}", type.rank);
  TensorInfo info = {.dtype = core::DTypeNamed(TextOf(type.dtype, "a result's dtype"))};
  for (const char* size : std::span(type.shape, type.rank))
    info.shape.emplace_back(TextOf(size, "a result's size"));
  return info;
}

void Run(const ProaKernel& kernel, KernelCall& call) {
  std::vector<ProaTensor> tensors;
  const auto add = [&](const auto& x) {
    // The names of dtypes are literals, so they end in a null.
    tensors.push_back({const_cast<void*>(static_cast<const void*>(x.data())),
                       NameOf(x.dtype()).begin(), x.shape().size(), x.shape().data()});
  };
  std::ranges::for_each(call.inputs, add);
  std::ranges::for_each(call.outputs, add);
  const ProaAttributes attributes = TableFor(call.attributes);
  const ProaCall table = {
      tensors.data(),
      call.inputs.size(),
      tensors.data() + call.inputs.size(),
      call.outputs.size(),
      &attributes,
      [](const ProaCall* self, int64_t count, void (*task)(void*, int64_t), void* state) {
        static_cast<const KernelCall*>(self->host)->parallel_for(count, [=](int64_t index) {
          task(state, index);
        });
      },
      &call,
      call.stream};
  if (const char* message = kernel.run(&table)) throw InputError(message);
}

Registration Register(const ProaKernel& kernel) {
  const std::string op = TextOf(kernel.op, "a kernel's op");
  Require<InputError>(kernel.run != nullptr, "the kernel of {} has no function", op);
  const auto run = [kernel](KernelCall& call) { Run(kernel, call); };
  if (kernel.infer != nullptr) {
    const auto rule = [kernel](const std::vector<TensorInfo>& operands, const Attributes& given) {
      const Types inputs(operands);
      const ProaAttributes attributes = TableFor(given);
      std::vector<ProaType> outputs(kernel.output_count);
      if (const char* message =
              kernel.infer(inputs.data(), operands.size(), &attributes, outputs.data())) {
        throw ModelError(message);
      }
      std::vector<TensorInfo> results;
      for (const ProaType& output : outputs) results.push_back(InfoOf(output));
      return results;
    };
    return RegisterOperator(op, rule, run);
  }
  const auto covers = [kernel](const std::vector<TensorInfo>& operands, const Attributes& given) {
    const ProaAttributes attributes = TableFor(given);
    return kernel.covers == nullptr ||
           kernel.covers(Types(operands).data(), operands.size(), &attributes) != 0;
  };
  return RegisterKernel(
      {op, TextOf(kernel.name, "a kernel's name"), TextOf(kernel.device, "a kernel's device"),
       TextOf(kernel.precision, "a kernel's precision"),
       TextOf(kernel.layout, "a kernel's layout")},
      run, covers);
}

}  // namespace

Registration LoadPlugin(const std::filesystem::path& library) try {
  const ProaPlugin* plugin =
      reinterpret_cast<decltype(&proa_plugin)>(core::LibrarySymbol(library, "proa_plugin"))();
  Require<InputError>(plugin != nullptr, "its proa_plugin returned null");
  Require<UnsupportedError>(
      plugin->version == PROA_PLUGIN_VERSION,
      "it was built for version {} of the plugin interface, and this proa has version {}",
      plugin->version, PROA_PLUGIN_VERSION);
  auto all = std::make_shared<std::vector<Registration>>();
  for (const ProaKernel& kernel : std::span(plugin->kernels, plugin->kernel_count))
    all->push_back(Register(kernel));
  return Registration(std::move(all));
} catch (...) {
  core::RethrowWithContext(core::Format("plugin {}", library.string()));
}

}  // namespace proa
