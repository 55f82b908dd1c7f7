from ._network import write_network as write_network
from ._qpcr import read_qpcr as read_qpcr
from ._report import write_report as write_report
from ._sbml import write_sbml as write_sbml
