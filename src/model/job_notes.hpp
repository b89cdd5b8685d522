#pragma once

#include "base/job.hpp"
#include "model/events.hpp"

namespace warpsight::model {

/// A process writes these first, so that readers know its rank before its work.
inline std::vector<Note> job_notes(const JobPlace& place, Dictionary& dictionary,
                                   std::int64_t time) {
  std::vector<Note> notes;
  if (place.rank) notes.push_back({time, NoteKind::rank, *place.rank});
  if (place.world_size) notes.push_back({time, NoteKind::world_size, *place.world_size});
  if (!place.job_id.empty())
    notes.push_back({time, NoteKind::job, 0, dictionary.intern(place.job_id)});
  return notes;
}

}  // namespace warpsight::model
