//! The Java heap: object layout, allocation, barriers and collection.
