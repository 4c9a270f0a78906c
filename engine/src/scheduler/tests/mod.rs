mod cluster;
mod events;
mod simulation;
mod toy;
