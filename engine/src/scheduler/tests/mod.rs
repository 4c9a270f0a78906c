mod cluster;
mod events;
mod faults;
mod keeping;
mod scale;
mod simulation;
mod toy;
