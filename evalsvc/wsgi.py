from django.core.wsgi import get_wsgi_application

from evalsvc import startup

startup.load()
application = get_wsgi_application()
