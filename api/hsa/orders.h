// HSA names an atomic operation once for each memory order. Tercel's are sequentially consistent, which
// serves them all, so each is defined under its _relaxed name and gets the others as aliases.
#pragma once

#define ORDER_ALIAS(operation, order) \
  extern "C" decltype(operation##_relaxed) operation##_##order __attribute__((alias(#operation "_relaxed")))

#define ACQUIRE_ORDERS(operation)    \
  ORDER_ALIAS(operation, scacquire); \
  ORDER_ALIAS(operation, acquire)

#define RELEASE_ORDERS(operation)    \
  ORDER_ALIAS(operation, screlease); \
  ORDER_ALIAS(operation, release)

#define ALL_ORDERS(operation)          \
  ACQUIRE_ORDERS(operation);           \
  RELEASE_ORDERS(operation);           \
  ORDER_ALIAS(operation, scacq_screl); \
  ORDER_ALIAS(operation, acq_rel)
