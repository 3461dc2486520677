#pragma once

#include <cstdint>
#include <vector>

#include "src/sift/event_index.h"
#include "src/sift/feeds.h"

namespace multibeam::sift {

// Sorts events into signals. Events and groups are named by position in the index; a group is named
// after its strongest event.
class Groups {
 public:
  // Within each beam: first every event goes to the strongest that explains it, then those that are
  // left, the roots, are linked along their tracks.
  Groups(const EventIndex& events, const Feeds& feeds, const Workers& workers);

  [[nodiscard]] std::uint32_t leader(std::uint32_t event) const { return leader_[event]; }
  [[nodiscard]] bool is_root(std::uint32_t event) const { return parent_[event] == no_event; }
  // Whether what is seen of it elsewhere can flag its group. The tracks that cross a steady tone
  // may owe as much to some other line.
  [[nodiscard]] bool speaks_for_group(std::uint32_t event) const;
  // A root, or the strongest of its kind beneath one.
  [[nodiscard]] bool heads_its_kind(std::uint32_t event) const { return heads_kind_[event]; }
  // Whether another block or scan holds the same straight tone.
  [[nodiscard]] bool runs_on(std::uint32_t carrier) const;
  [[nodiscard]] std::size_t roots() const { return roots_; }

 private:
  [[nodiscard]] std::size_t effort_for(const Event& carrier) const;
  [[nodiscard]] bool is_lit_by_a_line(std::uint32_t fold) const;
  [[nodiscard]] bool carries_on_trail(const Event& spike, std::uint32_t claimed) const;
  void explain(const Workers& workers);
  void join_borrowers(const Workers& workers);
  void join_tangles(const Workers& workers);
  void join_sidebands();
  void join_ripples();
  void link(const Feeds& feeds, const Workers& workers);
  std::uint32_t find(std::uint32_t event);
  void unite(std::uint32_t a, std::uint32_t b);

  const EventIndex& events_;
  std::vector<std::uint32_t> parent_;
  std::vector<std::uint32_t> leader_;
  std::vector<bool> heads_kind_;
  std::vector<char> owes_much_;  // a carrier whose loans are worth a second look
  std::size_t roots_ = 0;
  std::size_t carriers_ = 0;
};

}  // namespace multibeam::sift
