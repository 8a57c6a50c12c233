"""A model with every field type that Django has on all of its databases."""

import uuid

from django.conf import settings
from django.db import models


class Tag(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    label = models.SlugField(unique=True)


class Shelf(models.Model):
    id = models.SmallAutoField(primary_key=True)


class Everything(models.Model):
    id = models.BigAutoField(primary_key=True)
    big = models.BigIntegerField(null=True)
    blob = models.BinaryField(null=True)
    flag = models.BooleanField(default=False)
    maybe = models.BooleanField(null=True)
    name = models.CharField(max_length=20, db_index=True)
    day = models.DateField(null=True)
    moment = models.DateTimeField(null=True)
    price = models.DecimalField(max_digits=12, decimal_places=4, null=True)
    took = models.DurationField(null=True)
    email = models.EmailField(blank=True)
    file = models.FileField(blank=True)
    path = models.FilePathField(path="/", blank=True)
    ratio = models.FloatField(null=True)
    address = models.GenericIPAddressField(null=True)
    image = models.ImageField(blank=True)
    number = models.IntegerField(null=True)
    document = models.JSONField(null=True)
    positive_big = models.PositiveBigIntegerField(null=True)
    positive = models.PositiveIntegerField(null=True)
    positive_small = models.PositiveSmallIntegerField(null=True)
    slug = models.SlugField(blank=True)
    small = models.SmallIntegerField(null=True)
    text = models.TextField(blank=True)
    time = models.TimeField(null=True)
    url = models.URLField(blank=True)
    token = models.UUIDField(null=True)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True)
    parent = models.ForeignKey("self", models.SET_NULL, null=True)
    shelf = models.OneToOneField(Shelf, models.PROTECT, null=True)
    tags = models.ManyToManyField(Tag)
