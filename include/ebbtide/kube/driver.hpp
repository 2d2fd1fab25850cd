#pragma once

// The former name of this header, until the command line includes the new one.
#include "ebbtide/kube/blocking_runner.hpp"
