"""
A Django project with auth, admin and the `shop` app, on the databases whose URLs or paths follow the command.

  migrate  applies the migrations
  fill     also adds objects, and prints them all
  use      runs `migrate --check`, prints all objects, and then works with them as an application would

Each prints one JSON list, with an entry for each database. The working folder gets the generated migrations.
"""

import datetime
import decimal
import importlib
import json
import os
import pathlib
import sys
import urllib.parse
import uuid

import django
from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import connections


def database(location):
    url = urllib.parse.urlparse(location)
    if not url.scheme:
        return {"ENGINE": "django.db.backends.sqlite3", "NAME": location}
    return {
        "ENGINE": "django.db.backends." + {"mysql": "mysql", "postgres": "postgresql"}[url.scheme],
        "NAME": url.path[1:],
        "HOST": url.hostname,
        "PORT": url.port,
        "USER": urllib.parse.unquote(url.username),
        "PASSWORD": urllib.parse.unquote(url.password or ""),
        "OPTIONS": {"charset": "utf8mb4"} if url.scheme == "mysql" else {},
    }


def set_up(location):
    is_new = not os.path.exists("shop_migrations")
    os.makedirs("shop_migrations", exist_ok=True)
    pathlib.Path("shop_migrations/__init__.py").touch()
    sys.path.append(os.getcwd())
    settings.configure(
        DATABASES={"default": database(location)},
        INSTALLED_APPS=[f"django.contrib.{app}" for app in ("admin", "auth", "contenttypes", "sessions")] + ["shop"],
        MIGRATION_MODULES={"shop": "shop_migrations"},
        DEFAULT_AUTO_FIELD="django.db.models.AutoField",
        PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
        SECRET_KEY="test",
        TIME_ZONE="UTC",
        USE_TZ=True,
    )
    django.setup()
    if is_new:
        call_command("makemigrations", "shop", verbosity=0, skip_checks=True)
        importlib.invalidate_caches()


def add_objects(name):
    from django.contrib.admin.models import ADDITION, LogEntry
    from django.contrib.auth.models import Group, Permission, User
    from django.contrib.contenttypes.models import ContentType
    from django.contrib.sessions.backends.db import SessionStore
    from shop.models import Everything, Shelf, Tag

    user = User.objects.create_superuser(name, password="secret")
    group = Group.objects.create(name=name)
    group.permissions.set(Permission.objects.all()[:3])
    user.groups.add(group)
    SessionStore().create()
    empty = Everything.objects.create(name="")
    full = Everything.objects.create(
        big=-(2**63),
        blob=bytes(range(256)),
        flag=True,
        maybe=False,
        name="Čapek 🤖\t\\",
        day=datetime.date(1, 1, 1),
        moment=datetime.datetime(2024, 3, 31, 2, 30, 0, 123456, datetime.timezone.utc),
        price=decimal.Decimal("-12345678.0100"),
        took=datetime.timedelta(days=-400, microseconds=1),
        email="a@example.org",
        file="a.txt",
        path="/etc",
        ratio=0.1 + 0.2,
        address="2001:db8::1",
        image="a.png",
        number=2**31 - 1,
        document={"list": [1, 2.5, None, "ü\n"], "big": 2**70},
        positive_big=2**63 - 1,
        positive=2**31 - 1,
        positive_small=32767,
        slug="a-b",
        small=-32768,
        text="line\r\n\\N",
        time=datetime.time(23, 59, 59, 999999),
        url="https://example.org/?a=b",
        token=uuid.uuid4(),
        owner=user,
        parent=empty,
        shelf=Shelf.objects.create(),
    )
    full.tags.add(Tag.objects.create(label=name))
    LogEntry.objects.log_action(user.pk, ContentType.objects.get_for_model(full).pk, full.pk, full.name, ADDITION)


def spelt(value):
    if isinstance(value, datetime.datetime):
        return value.isoformat()
    if isinstance(value, dict):
        return json.dumps(value, sort_keys=True)
    return repr(bytes(value) if isinstance(value, memoryview) else value)


def all_objects():
    """Every value as the ORM gives it, spelt so that its Python type shows."""
    return {
        model._meta.label: [
            {name: spelt(value) for name, value in row.items()} for row in model.objects.order_by("pk").values()
        ]
        for model in apps.get_models(include_auto_created=True)
    }


def migrate():
    call_command("migrate", verbosity=0, skip_checks=True)


def fill():
    migrate()
    add_objects("before")
    return all_objects()


def use():
    from django.contrib.auth import authenticate
    from shop.models import Everything

    call_command("migrate", check_unapplied=True, verbosity=0, skip_checks=True)
    objects = all_objects()
    add_objects("after")
    found = Everything.objects.filter(
        flag=True,
        document__list__1=2.5,
        took__lt=datetime.timedelta(0),
        moment__hour=2,
        address="2001:db8::1",
        tags__label__isnull=False,
    )
    return {"objects": objects, "found": found.count(), "logsIn": bool(authenticate(username="before", password="secret"))}


def on(location, command):
    """Django takes its settings once, so the one connection is pointed at each database in turn."""
    from django.contrib.contenttypes.models import ContentType

    connections.close_all()
    del connections["default"]
    connections.databases["default"] = database(location)
    ContentType.objects.clear_cache()
    return command()


if __name__ == "__main__":
    name, *locations = sys.argv[1:]
    set_up(locations[0])
    print(json.dumps([on(location, {"migrate": migrate, "fill": fill, "use": use}[name]) for location in locations]))
