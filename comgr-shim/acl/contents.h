// What an ACL binary holds: sections that are made of pieces, and their form as an ELF file.
#pragma once

#include "comgr-shim/acl/entry.h"

namespace tercel::acl {

// A copy shares the pieces, so a call can work on one and keep it only if all goes well.
class Contents {
 public:
  struct Piece {
    std::string symbol;  // empty if it has none
    Block block;
  };

  static Result<Contents> read(Bytes file);
  Result<Blob> write(const aclTargetInfo& target, const aclDevCaps& caps) const;

  // Appends, or replaces the piece that has this symbol.
  void insert(aclSections id, std::string_view symbol, Bytes bytes);
  void replace(aclSections id, Bytes bytes);
  bool remove(aclSections id);
  void remove(aclSections id, std::string_view symbol);

  std::span<const Piece> pieces(aclSections id) const;
  bool has(aclSections id) const { return !pieces(id).empty(); }
  Result<Bytes> symbol(aclSections id, std::string_view name) const;
  // Its pieces in one.
  Result<Bytes> section(aclSections id) const;

  Allocator allocator;
  aclBIFVersion version = aclBIFVersionLatest;

 private:
  struct Section {
    std::vector<Piece> pieces;
    mutable Block joined;  // made on demand
  };

  std::map<aclSections, Section> sections_;
};

// Null for the sections that hold the tables of symbols and names, and for a number that is none.
const char* section_name(aclSections id);

// Where a type of code is kept.
Result<aclSections> section_for(aclType type);

}  // namespace tercel::acl
