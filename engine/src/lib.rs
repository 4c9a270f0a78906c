//! Lineage, stage planning and scheduling.
