mod cluster;
mod events;
mod faults;
mod scale;
mod simulation;
mod toy;
