# The validator asks this library whether some call computes a graph, and this library uses the graph's
# code in turn, so the two are always linked together.
tensorsift_library(tensorsift_legacy SANITIZED JOINED SMALL)
