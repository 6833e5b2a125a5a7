// Stands in for glog, whose headers the wheel lacks. Logs are dropped; failed checks abort.
#pragma once
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <iostream>
#include <sstream>

namespace graft_log {
struct Line {
  bool fatal;
  template <typename T>
  Line& operator<<(const T&) { return *this; }
  Line& operator<<(std::ostream& (*)(std::ostream&)) { return *this; }
  ~Line() { if (fatal) std::abort(); }
};
struct End { void operator&(const Line&) {} };
enum { kINFO, kWARNING, kERROR, kFATAL };
}  // namespace graft_log

#define GRAFT_LOG(on, fatal) !(on) ? (void)0 : ::graft_log::End() & ::graft_log::Line{fatal}
#define LOG_IF(level, on) GRAFT_LOG(::graft_log::k##level == ::graft_log::kFATAL && (on), true)
#define LOG(level) GRAFT_LOG(::graft_log::k##level == ::graft_log::kFATAL, true)
#define LOG_FIRST_N(level, n) GRAFT_LOG(false, false)
#define LOG_EVERY_N(level, n) GRAFT_LOG(false, false)
#define DLOG(level) GRAFT_LOG(false, false)
#define VLOG(level) GRAFT_LOG(false, false)
#define VLOG_IF(level, on) GRAFT_LOG(false, false)
#define VLOG_IS_ON(level) false
#define CHECK(holds) GRAFT_LOG(!(holds), true)
#define CHECK_EQ(a, b) CHECK((a) == (b))
#define CHECK_NE(a, b) CHECK((a) != (b))
#define CHECK_LT(a, b) CHECK((a) < (b))
#define CHECK_LE(a, b) CHECK((a) <= (b))
#define CHECK_GT(a, b) CHECK((a) > (b))
#define CHECK_GE(a, b) CHECK((a) >= (b))
#define CHECK_NOTNULL(pointer) ((pointer) ? (pointer) : (std::abort(), (pointer)))
#define CHECK_NEAR(a, b, margin) CHECK((a) <= (b) + (margin) && (a) >= (b) - (margin))
#define CHECK_STREQ(a, b) CHECK(std::strcmp(a, b) == 0)

// As in a release build, the debugging forms do nothing.
#define DLOG_IF(level, on) GRAFT_LOG(false, false)
#define DVLOG(level) GRAFT_LOG(false, false)
#define DCHECK(holds) GRAFT_LOG(false, false)
#define DCHECK_EQ(a, b) GRAFT_LOG(false, false)
#define DCHECK_NE(a, b) GRAFT_LOG(false, false)
#define DCHECK_LT(a, b) GRAFT_LOG(false, false)
#define DCHECK_LE(a, b) GRAFT_LOG(false, false)
#define DCHECK_GT(a, b) GRAFT_LOG(false, false)
#define DCHECK_GE(a, b) GRAFT_LOG(false, false)
#define DCHECK_NOTNULL(pointer) (pointer)
