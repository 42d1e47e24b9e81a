from critlab.studies.views import run_view as run_view
from critlab.studies.views import run_views as run_views
