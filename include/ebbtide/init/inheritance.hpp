#pragma once

/// Putting right the state that a process inherits.
namespace ebbtide::init {

/// Fills closed standard streams, so that no descriptor of ours takes one's number.
void reserve_standard_streams();

/// From here on every signal waits in the queue, whatever its disposition was.
void hold_all_signals();

/// Call it once the child has started. Closes the descriptors that were passed for the child,
/// keeps helper programs from claiming its sockets, and makes room for descriptors of our own.
void let_go_of_inheritance();

}  // namespace ebbtide::init
