#pragma once

#include "server/admin/vitals.hpp"
#include "server/storage/statistics.hpp"
#include "server/transport/statistics.hpp"

// Copies the parts' figures into a reading for the doctor. Any thread.
namespace loopserve {

void take_vitals(const transport::statistics& from, admin::vitals& into);
void take_vitals(const storage::statistics& from, admin::vitals& into);

}  // namespace loopserve
