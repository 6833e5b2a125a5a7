// Stands in for the BLAS header that the wheel lacks. Calls go to the wheel's own MKL.
#pragma once
#include <dlfcn.h>

enum CBLAS_ORDER { CblasRowMajor = 101, CblasColMajor };
enum CBLAS_TRANSPOSE { CblasNoTrans = 111, CblasTrans, CblasConjTrans };
enum CBLAS_UPLO { CblasUpper = 121, CblasLower };
enum CBLAS_DIAG { CblasNonUnit = 131, CblasUnit };
enum CBLAS_SIDE { CblasLeft = 141, CblasRight };
using CBLAS_LAYOUT = CBLAS_ORDER;

namespace phi::dynload {
void* GetMKLMLDsoHandle();
}

namespace graft_blas {
template <typename Signature>
struct Routine;
template <typename Result, typename... Arguments>
struct Routine<Result(Arguments...)> {
  const char* name;
  Result operator()(Arguments... arguments) const {
    static void* const library = phi::dynload::GetMKLMLDsoHandle();
    return reinterpret_cast<Result (*)(Arguments...)>(dlsym(library, name))(arguments...);
  }
};
}  // namespace graft_blas

#define GRAFT_BLAS(name, ...) constexpr graft_blas::Routine<__VA_ARGS__> cblas_##name{"cblas_" #name};

// `T` is an array's element, and `S` a scalar, which is passed by address if it is complex.
#define GRAFT_BLAS_ANY(p, T, S)                                                                 \
  GRAFT_BLAS(p##axpy, void(int, S, const T*, int, T*, int))                                     \
  GRAFT_BLAS(p##copy, void(int, const T*, int, T*, int))                                        \
  GRAFT_BLAS(p##scal, void(int, S, T*, int))                                                    \
  GRAFT_BLAS(p##gemv, void(CBLAS_ORDER, CBLAS_TRANSPOSE, int, int, S, const T*, int, const T*,  \
                           int, S, T*, int))                                                    \
  GRAFT_BLAS(p##gemm, void(CBLAS_ORDER, CBLAS_TRANSPOSE, CBLAS_TRANSPOSE, int, int, int, S,     \
                           const T*, int, const T*, int, S, T*, int))                           \
  GRAFT_BLAS(p##trsm, void(CBLAS_ORDER, CBLAS_SIDE, CBLAS_UPLO, CBLAS_TRANSPOSE, CBLAS_DIAG,    \
                           int, int, S, const T*, int, T*, int))
#define GRAFT_BLAS_REAL(p, T)                              \
  GRAFT_BLAS_ANY(p, T, T)                                  \
  GRAFT_BLAS(p##dot, T(int, const T*, int, const T*, int)) \
  GRAFT_BLAS(p##asum, T(int, const T*, int))

GRAFT_BLAS_REAL(s, float)
GRAFT_BLAS_REAL(d, double)
GRAFT_BLAS_ANY(c, void, const void*)
GRAFT_BLAS_ANY(z, void, const void*)
