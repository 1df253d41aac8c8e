// Host code, loaded in this process.

#include "comgr-shim/acl/entry.h"
#include "core/formats/elf_file.h"
#include "core/program/toolchain.h"

namespace tercel::acl {
namespace {

struct Image {
  static Result<Ref<Image>> from(aclCompiler* compiler, const void* handle) {
    TRY(Session::from(compiler));
    if (Ref<Image> image = handles<Image>().find(handle)) return image;
    return refuse(ACL_INVALID_ARG, "{} is no live object image", handle);
  }

  Block object;
  std::vector<ElfFile::Symbol> symbols;  // those that it defines for others
  HostCode code;
};

Result<void*> load(aclCompiler* compiler, const void* object, size_t size) {
  const Ref<Session> session = TRY(Session::from(compiler));
  TRY(require(object, "the object"));
  auto image =
      std::make_shared<Image>(session->allocator.copy({static_cast<const std::byte*>(object), size}));
  image->code = TRY(toolchain().load_host_code(image->object.bytes()));
  image->symbols = TRY(ElfFile::read(image->object.bytes())).symbols(SHT_SYMTAB);
  std::erase_if(image->symbols, [&](const ElfFile::Symbol& symbol) {
    return symbol.binding() == STB_LOCAL || symbol.st_other == STV_HIDDEN ||
           !image->code.symbols.contains(std::string(symbol.name));
  });
  return handles<Image>().insert(image);
}

}  // namespace
}  // namespace tercel::acl

using namespace tercel;
using namespace tercel::acl;

aclJITObjectImage aclJITObjectImageCreate(aclCompiler* compiler, const void* object, size_t size,
                                          aclBinary* /*binary*/, acl_error* error) {
  return entry(__func__, error, [&] { return load(compiler, object, size); });
}

aclJITObjectImage aclJITObjectImageCopy(aclCompiler* compiler, const void* object, size_t size,
                                        acl_error* error) {
  return entry(__func__, error, [&] { return load(compiler, object, size); });
}

// An image is ready to run from the start.
acl_error aclJITObjectImageFinalize(aclCompiler* compiler, aclJITObjectImage image) {
  return entry(__func__, [&]() -> Status {
    TRY(Image::from(compiler, image));
    return {};
  });
}

acl_error aclJITObjectImageDestroy(aclCompiler* compiler, aclJITObjectImage image) {
  return entry(__func__, [&]() -> Status {
    handles<Image>().remove(TRY(Image::from(compiler, image)).get());
    return {};
  });
}

size_t aclJITObjectImageSize(aclCompiler* compiler, aclJITObjectImage image, acl_error* error) {
  return entry(__func__, error,
               [&]() -> Result<size_t> { return TRY(Image::from(compiler, image))->object.size; });
}

const char* aclJITObjectImageData(aclCompiler* compiler, aclJITObjectImage image, acl_error* error) {
  return entry(__func__, error,
               [&]() -> Result<const char*> { return TRY(Image::from(compiler, image))->object.as<char>(); });
}

size_t aclJITObjectImageGetGlobalsSize(aclCompiler* compiler, aclJITObjectImage handle, acl_error* error) {
  return entry(__func__, error, [&]() -> Result<size_t> {
    const Ref<Image> image = TRY(Image::from(compiler, handle));
    size_t total = 0;
    for (const ElfFile::Symbol& symbol : image->symbols)
      total += symbol.type() == STT_OBJECT ? symbol.st_size : 0;
    return total;
  });
}

// As in AMD's library, what the callback returns stops nothing.
acl_error aclJITObjectImageIterateSymbols(aclCompiler* compiler, aclJITObjectImage handle,
                                          aclJITSymbolCallback visit, void* data) {
  return entry(__func__, [&]() -> Status {
    if (!visit) return refuse(ACL_INVALID_ARG, "the callback is null");
    const Ref<Image> image = TRY(Image::from(compiler, handle));
    for (const ElfFile::Symbol& symbol : image->symbols) {
      const auto& [name, address] = *image->code.symbols.find(std::string(symbol.name));
      visit(name.c_str(), address, data);
    }
    return {};
  });
}

char* aclJITObjectImageDisassembleKernel(aclCompiler* compiler, constAclJITObjectImage handle,
                                         const char* kernel, acl_error* error) {
  return entry(__func__, error, [&]() -> Result<char*> {
    TRY(require(kernel, "the kernel's name"));
    const Ref<Image> image = TRY(Image::from(compiler, handle));
    Pipeline pipeline;
    pipeline.settings.kernel =
        image->code.symbols.contains(kernel) ? kernel : fmt::format("__OpenCL_{}_kernel", kernel);
    const SourceFile listing =
        TRY(pipeline.run({Step::disassemble}, {"", std::string(text_of(image->object.bytes()))}));
    if (listing.text.empty())
      return refuse(ACL_INVALID_SYMBOL, "the image has no kernel or function '{}'", kernel);
    return TRY(Session::from(compiler))->allocator.hand_over(bytes_of(listing.text));
  });
}
