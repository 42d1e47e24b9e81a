from critlab.studies.reconciler import TICK_SECONDS as TICK_SECONDS
from critlab.studies.reconciler import Reconciler as Reconciler
from critlab.studies.reconciler import repeat as repeat
