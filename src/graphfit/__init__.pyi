from .core.certificate import Certificate as Certificate
from .core.graph import Graph as Graph
from .core.graph import load_graph as load_graph
