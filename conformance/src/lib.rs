//! The conformance suite for argreduce backends.
