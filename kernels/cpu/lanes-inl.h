// A warp's 32 lanes in Highway's vectors, for the bodies in kernels/slab. The twin of
// kernels/cuda/lanes.cuh. It is included once for each target.

#undef LANES_TARGET
#define LANES_TARGET HWY_NAMESPACE
#define LANES_INLINE HWY_INLINE
#define LANES_MEMBER HWY_INLINE
#define LANES_FUNCTION inline HWY_NOINLINE
#define LANES_UNROLL HWY_UNROLL(4)
#define LANES_UNROLL_ALL HWY_UNROLL(12)
// NOLINTBEGIN(modernize-loop-convert): LANES_EACH mostly indexes several arrays
#define LANES_EACH HWY_UNROLL(8) for (int part = 0; part < parts; ++part)

namespace multibeam::kernels::slab::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using slab::greater, slab::lesser, slab::magnitude, slab::root;

using Tag = hn::CappedTag<float, 16>;
inline constexpr Tag tag;
inline constexpr int part_lanes = static_cast<int>(hn::MaxLanes(tag));
inline constexpr int parts = lane_count / part_lanes;
inline constexpr int lanes_at_once = std::max(8 / parts, 1);

struct Lanes {
  hn::Vec<Tag> of[parts];

  Lanes() = default;
  HWY_INLINE Lanes(float value) { LANES_EACH of[part] = hn::Set(tag, value); }
};

struct Mask {
  hn::Mask<Tag> of[parts];
};

#define LANES_UNARY(Result, name, Argument, value) \
  HWY_INLINE Result name(const Argument& a) {      \
    Result result;                                 \
    LANES_EACH result.of[part] = (value);          \
    return result;                                 \
  }
#define LANES_BINARY(Result, name, Argument, operation)                 \
  HWY_INLINE Result name(const Argument& a, const Argument& b) {        \
    Result result;                                                      \
    LANES_EACH result.of[part] = hn::operation(a.of[part], b.of[part]); \
    return result;                                                      \
  }

LANES_UNARY(Lanes, magnitude, Lanes, hn::Abs(a.of[part]))
LANES_UNARY(Lanes, root, Lanes, hn::Sqrt(a.of[part]))
LANES_UNARY(Lanes, whole_part, Lanes, hn::Floor(a.of[part]))
LANES_UNARY(Mask, operator!, Mask, hn::Not(a.of[part]))
LANES_BINARY(Lanes, operator+, Lanes, Add)
LANES_BINARY(Lanes, operator-, Lanes, Sub)
LANES_BINARY(Lanes, operator*, Lanes, Mul)
LANES_BINARY(Lanes, operator/, Lanes, Div)
LANES_BINARY(Lanes, greater, Lanes, Max)
LANES_BINARY(Lanes, lesser, Lanes, Min)
LANES_BINARY(Mask, operator<, Lanes, Lt)
LANES_BINARY(Mask, operator<=, Lanes, Le)
LANES_BINARY(Mask, operator>, Lanes, Gt)
LANES_BINARY(Mask, operator>=, Lanes, Ge)
LANES_BINARY(Mask, operator&, Mask, And)
LANES_BINARY(Mask, operator|, Mask, Or)

HWY_INLINE void operator+=(Lanes& a, const Lanes& b) { a = a + b; }
HWY_INLINE Mask is_finite(const Lanes& a) { return magnitude(a) <= FLT_MAX; }

HWY_INLINE Lanes select(const Mask& mask, const Lanes& yes, const Lanes& no) {
  Lanes result;
  LANES_EACH result.of[part] = hn::IfThenElse(mask.of[part], yes.of[part], no.of[part]);
  return result;
}

// 0 in the other lanes.
HWY_INLINE Lanes keep(const Mask& mask, const Lanes& a) {
  Lanes result;
  LANES_EACH result.of[part] = hn::IfThenElseZero(mask.of[part], a.of[part]);
  return result;
}

HWY_INLINE Lanes load(const float* from) {
  Lanes result;
  LANES_EACH result.of[part] = hn::LoadU(tag, from + part * part_lanes);
  return result;
}

HWY_INLINE void store(const Lanes& a, float* to) {
  LANES_EACH hn::StoreU(a.of[part], tag, to + part * part_lanes);
}

HWY_INLINE void load_pairs(const float* from, Lanes& even, Lanes& odd) {
  LANES_EACH hn::LoadInterleaved2(tag, from + 2 * part * part_lanes, even.of[part], odd.of[part]);
}

HWY_INLINE void store_pairs(const Lanes& even, const Lanes& odd, float* to) {
  LANES_EACH hn::StoreInterleaved2(even.of[part], odd.of[part], tag, to + 2 * part * part_lanes);
}

HWY_INLINE Lanes lane_numbers() {
  static constexpr std::array<float, lane_count> numbers{0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                                         11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                                         22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
  return load(numbers.data());
}

HWY_INLINE void store_first(const Lanes& a, int count, float* to) {
  store(select(lane_numbers() < static_cast<float>(count), a, load(to)), to);
}

HWY_INLINE float lane_of(const Lanes& a, int lane) {
  std::array<float, lane_count> values;
  store(a, values.data());
  return values[lane];
}

// lane_count if there is none.
HWY_INLINE int first_lane(const Mask& mask) {
  LANES_EACH {
    const auto lane = static_cast<int>(hn::FindFirstTrue(tag, mask.of[part]));
    if (lane >= 0) return part * part_lanes + lane;
  }
  return lane_count;
}

HWY_INLINE bool all(const Mask& mask) {
  hn::Mask<Tag> every = mask.of[0];
  LANES_EACH every = hn::And(every, mask.of[part]);
  return hn::AllTrue(tag, every);
}

HWY_INLINE float highest(const Lanes& a) {
  hn::Vec<Tag> most = a.of[0];
  LANES_EACH most = hn::Max(most, a.of[part]);
  return hn::GetLane(hn::MaxOfLanes(tag, most));
}

template <class D>
HWY_INLINE float sum_by_halves(D /*tag*/, hn::Vec<D> values) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (hn::MaxLanes(D{}) > 1) {
    const hn::Half<D> half;
    return sum_by_halves(half, hn::Add(hn::LowerHalf(half, values), hn::UpperHalf(half, values)));
  }
#endif
  return hn::GetLane(values);
}

// In the order of a warp's: each lane with the one 16 on, then 8 on, and so on.
HWY_INLINE float sum(Lanes a) {
  HWY_UNROLL(5) for (int half = parts / 2; half > 0; half /= 2) {
    HWY_UNROLL(8) for (int part = 0; part < half; ++part) {
      a.of[part] = hn::Add(a.of[part], a.of[part + half]);
    }
  }
  return sum_by_halves(tag, a.of[0]);
}

// One thread does all of a job, so it takes every share in turn, and has no one to wait for.
HWY_INLINE int first_share() { return 0; }
inline constexpr int share_step = 1;
HWY_INLINE void settle() {}

template <class Value>
HWY_INLINE void put(const Value& value, Value& to) {
  to = value;
}

template <class Value>
class TeamResults {
 public:
  HWY_INLINE void set(int share, const Value& value) { values_[share] = value; }
  HWY_INLINE void wait() {}
  HWY_INLINE const Value& operator[](int share) const { return values_[share]; }

 private:
  std::array<Value, team_size> values_;
};

template <int count>
class TeamSums {
 public:
  using Sums = std::array<Lanes, count>;

  HWY_INLINE void add(int share, const Sums& sums) {
    LANES_UNROLL_ALL for (int at = 0; at < count; ++at) {
      total_[at] = share == 0 ? sums[at] : total_[at] + sums[at];
    }
  }
  [[nodiscard]] HWY_INLINE const Sums& total() const { return total_; }

 private:
  Sums total_{};
};

}  // namespace multibeam::kernels::slab::HWY_NAMESPACE
// NOLINTEND(modernize-loop-convert)
