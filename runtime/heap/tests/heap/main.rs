//! The heap, driven through its public interface by a stand-in for the VM.

mod barrier;
mod limits;
mod marking;
mod random_graphs;
mod references;
mod world;
